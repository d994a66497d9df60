"""Which tickets are overdue."""
