"""A scenario, and how its checks apply to a trace. Pure."""
