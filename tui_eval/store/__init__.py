"""SQLite, where runners and views meet. Nothing reaches it unmasked."""
