"""Pure functions from a run to styled lines."""
