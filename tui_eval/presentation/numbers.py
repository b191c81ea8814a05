"""Times and shares in words."""

from tui_eval.model.text import duration


def took(seconds: float) -> str:
    """A measured time, in milliseconds if it is under a second."""
    return f"{seconds * 1000:.0f}ms" if seconds < 0.9995 else duration(seconds)


def percent(share: float, decimals: int = 1) -> str:
    """A share that is never rounded to 0% or 100%, because those mean no case and every case."""
    if 0 < share < 1:
        smallest = 10 ** -(decimals + 2)
        share = min(max(share, smallest), 1 - smallest)
    return f"{share:.{decimals}%}"
