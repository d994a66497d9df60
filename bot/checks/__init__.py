"""What `duebell check` looks at."""
