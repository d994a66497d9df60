"""An overdue job: its settings, its backlog and the ways to group it."""
