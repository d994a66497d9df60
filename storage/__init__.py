"""The SQLite state. All SQL on it lives here."""
