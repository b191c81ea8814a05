"""Reads a workspace, and says exactly where it is wrong."""
