"""What a user can ask for, the same from the command line and the dashboard."""
