"""Golden facts: fixed ones, and ones read from a database by a registered query."""
