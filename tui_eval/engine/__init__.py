"""Takes cases through their stages, and a run's jobs to the end."""
