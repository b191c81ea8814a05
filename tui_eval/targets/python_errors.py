"""Whose fault it is when a Python agent raises."""

import errno
import re
import socket
import ssl
import traceback
from collections.abc import Iterator

_CLIENT_PACKAGES = frozenset(
    {
        *("aiohttp", "grpc", "http", "httpcore", "httpcore2", "httpx", "httpx2", "requests", "urllib"),
        *("urllib3", "websockets", "anthropic", "azure", "botocore", "cohere", "groq", "litellm"),
        *("mistralai", "ollama", "openai"),
    }
)
_OUTAGE_NAME = re.compile(
    r"Connect(ion)?(Error|Fail)|Timeout|RateLimit|Unavailable|Overloaded|Throttl|ResourceExhausted"
    r"|(API|HTTP)(Call|Status)?Error"
)
_MACHINE_ERRORS = (socket.gaierror, ssl.SSLError, MemoryError, ModuleNotFoundError)
_MACHINE_ERRNOS = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EMFILE, errno.ENOSPC)
_DATABASE_DRIVERS = frozenset({"psycopg", "psycopg2", "pymysql", "MySQLdb"})


def cause_of(raised: BaseException) -> str:
    """Frameworks wrap what they catch, so an outage anywhere behind the exception clears the agent."""
    return "http_error" if any(map(_comes_from_outside, _with_origins(raised))) else "agent_crashed"


def _with_origins(raised: BaseException) -> Iterator[BaseException]:
    waiting: list[BaseException | None] = [raised]
    seen = set()
    while waiting:
        error = waiting.pop()
        if error is None or id(error) in seen:
            continue
        seen.add(id(error))
        yield error
        waiting += [error.__cause__, error.__context__]
        if isinstance(error, BaseExceptionGroup):
            waiting += error.exceptions


def _comes_from_outside(error: BaseException) -> bool:
    if isinstance(error, _MACHINE_ERRORS) or _is_unset_variable(error):
        return True
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRNOS:
        return True
    return any(map(_is_outage_class, type(error).__mro__))


def _is_outage_class(kind: type) -> bool:
    """Classes are known by name, because their packages need not be installed."""
    package = kind.__module__.partition(".")[0]
    if package in _DATABASE_DRIVERS:
        return kind.__name__ == "OperationalError"
    return package in _CLIENT_PACKAGES or bool(_OUTAGE_NAME.search(kind.__name__))


def _is_unset_variable(error: BaseException) -> bool:
    """`os.environ["API_KEY"]` fails for the way this machine is set up."""
    modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return isinstance(error, KeyError) and modules[-1:] == ["os"]
