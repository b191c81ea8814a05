"""What the dashboard, the reports and plain lines all work out or put in words, so that they agree.

The first paint waits for these modules, so they import neither pydantic nor Textual.
"""
