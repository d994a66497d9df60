"""Slash commands, buttons and App Home."""
