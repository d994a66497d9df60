"""Business days, working time and schedules."""
