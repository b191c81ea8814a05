"""Fits a runner's concurrency to the files that its process may open."""

import sys

_KEPT_FREE = 64
"""For the results database, the workspace's files and the modules that are still to be imported."""
_SOCKETS_PER_CASE = 3
"""One to the agent, and one to each judge."""


def affordable_concurrency(wanted: int) -> int:
    if sys.platform == "win32":
        return wanted
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY:
        return wanted
    return max(1, min(wanted, (allowed - _KEPT_FREE) // _SOCKETS_PER_CASE))
