"""What each of our processes does first."""

import atexit
import gc
import sys


def tune_process() -> None:
    # Importing and loading make many objects and little garbage, and nothing needs collecting on the way out.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    # httpx would import its own command line, and rich and pygments with it; it does without if this fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
