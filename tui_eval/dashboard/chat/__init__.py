"""The screen on which a person talks to the agent."""
