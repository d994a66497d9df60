"""The process, and all that is Slack."""
