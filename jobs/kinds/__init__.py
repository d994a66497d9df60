"""What every job has, and each kind's settings and pure rules."""
