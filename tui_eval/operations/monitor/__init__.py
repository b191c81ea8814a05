"""Keeps watch on a deployed target, round after round."""
