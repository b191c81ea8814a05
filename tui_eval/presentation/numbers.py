"""Times in words."""

from tui_eval.model.text import duration


def ago(seconds: float) -> str:
    """An age, in its largest whole unit."""
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit} ago"
    return "just now"


def took(seconds: float) -> str:
    """A measured time, in milliseconds if it is under a second."""
    return f"{seconds * 1000:.0f}ms" if seconds < 0.9995 else duration(seconds)
