"""Whether an agent can tell that a message continues a conversation."""

from collections.abc import Collection

from tui_eval.cookies import Cookies
from tui_eval.model.errors import FaultError
from tui_eval.model.substitution import placeholders
from tui_eval.targets.endpoint_options import EndpointOptions, RequestTemplate

_HISTORY = frozenset({"messages", "transcript", "state"})
_IDS = frozenset({"session", "case_id"})
# Load balancers and forgery guards set these, and they say nothing of a conversation.
_PLUMBING_COOKIES = ("__cf", "_cfuvid", "cf_clearance", "awsalb", "arraffinity", "gclb", "csrf", "xsrf")


def require_tied_request(
    options: EndpointOptions, first: RequestTemplate, case: Cookies, login: Cookies
) -> None:
    """Refuses a later turn that the endpoint could only take for a new conversation."""
    if options.remembers or _has_own_cookie(case, login):
        return
    known_ids = _names_sent(options, first) & _IDS
    if options.session:
        known_ids.add("session")
    if not _names_sent(options, options.follow_up or first) & (known_ids | _HISTORY):
        raise _untied(
            "the requests share no session, history or cookie", "send ${session} or ${messages} in each"
        )


def require_tied_call(taken: Collection[str], function: str) -> None:
    """Refuses a later turn to a function that is given nothing but the message."""
    if (_IDS | _HISTORY).isdisjoint(taken):
        raise _untied(f"{function} takes only the message", "give it a `session` or `messages` parameter")


def _has_own_cookie(case: Cookies, login: Cookies) -> bool:
    """Whether a reply in this case set a cookie. Those of the login are the same for every case."""
    return any(not name.lower().startswith(_PLUMBING_COOKIES) for name, _ in case.pairs() - login.pairs())


def _names_sent(options: EndpointOptions, step: RequestTemplate) -> set[str]:
    headers = options.headers if step.headers is None else step.headers
    return {name for _, name in placeholders([step.url, headers, step.body])}


def _untied(reason: str, fix: str) -> FaultError:
    return FaultError(
        "scenario_error",
        f"turn 2 would start a new conversation, because {reason}; "
        f"{fix}, or set `remembers: true` on the target",
    )
