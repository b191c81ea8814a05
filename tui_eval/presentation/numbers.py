"""Times in words."""

from tui_eval.model.text import duration


def took(seconds: float) -> str:
    """A measured time, in milliseconds if it is under a second."""
    return f"{seconds * 1000:.0f}ms" if seconds < 0.9995 else duration(seconds)
