"""Layout: pure functions from data to Slack blocks."""
