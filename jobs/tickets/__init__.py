"""What Duebell remembers of the tickets, and how far it trusts a read."""
