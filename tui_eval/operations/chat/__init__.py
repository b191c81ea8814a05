"""Talking to the agent by hand. `plan` says with whom, and `session` holds the conversation."""
