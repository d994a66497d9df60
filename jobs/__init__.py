"""What deserves an alert: sources, rules, calendars and their settings."""
