"""How long to wait before trying again."""

import math
import random

_MOST_DOUBLINGS = 32  # A long poll would otherwise overflow a float.


def backoff(tries: int, first: float, longest: float = math.inf) -> float:
    """The seconds to wait after `tries` failed tries. They double from `first` up to `longest`.

    Up to a quarter is taken off at random, so that callers who failed together do not return together.
    """
    doublings = min(tries - 1, _MOST_DOUBLINGS)
    return min(first * 2.0**doublings, longest) * random.uniform(0.75, 1)
