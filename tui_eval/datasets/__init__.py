"""Gold datasets: built, reviewed and locked."""

from tui_eval.datasets.lookup import locked_answer

__all__ = ["locked_answer"]
