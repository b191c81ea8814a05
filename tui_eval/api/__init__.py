"""Runs a workspace from somebody else's program. The work is done in a child process, which leaves theirs alone."""
