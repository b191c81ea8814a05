"""Exit codes that several commands share. Those of the verdicts are `model.run.EXIT_CODES`."""

USAGE = 2
HOLD = 3
INTERRUPTED = 130
