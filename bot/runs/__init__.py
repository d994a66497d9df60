"""One run of a job, from its source to its record."""
