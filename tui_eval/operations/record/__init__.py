"""Writing scenarios from what an agent did. `draft` makes one from traces, and `saving` writes it to a file."""
