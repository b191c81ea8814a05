"""The release pipeline."""
