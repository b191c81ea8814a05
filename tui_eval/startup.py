"""What each of our processes does first."""

import atexit
import gc


def tune_process() -> None:
    # Importing and loading make many objects and little garbage, and nothing needs collecting on the way out.
    gc.set_threshold(300_000, 20, 100)
    atexit.register(gc.freeze)
