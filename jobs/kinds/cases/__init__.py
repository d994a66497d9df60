"""Which activities on a case deserve an alert."""
