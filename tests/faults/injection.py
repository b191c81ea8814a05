"""A run in which every tenth case meets a fault. Its number decides which."""

import re

from tests.support.server import FAILING, GARBAGE, HANG_UP, PASSING, RESET, Raw, chat
from tests.support.transcripts import reply

STALL = object()
_DOWN, _UNJUDGED = ("ERROR", "environment"), ("JUDGE_ERROR", "judge")
FAULTS = [
    ("/chat", Raw("Fine.", 500), (*_DOWN, "http_error")),
    ("/chat", Raw("insufficient_quota", 429), (*_DOWN, "http_error")),
    ("/chat", Raw("Fine.", 401), (*_DOWN, "auth_failed")),
    ("/chat", Raw("<html>Fine.</html>"), (*_DOWN, "bad_reply")),
    ("/chat", {"error": "overloaded", **reply("Fine.")}, (*_DOWN, "http_error")),
    ("/chat", HANG_UP, (*_DOWN, "unreachable")),
    ("/chat", RESET, (*_DOWN, "unreachable")),
    ("/chat", STALL, (*_DOWN, "timeout")),
    ("/chat", reply("No."), ("FAIL", "agent", "answer_mismatch")),
    ("/a/", GARBAGE, (*_UNJUDGED, "judge_invalid")),
    ("/b/", chat(None, "length"), (*_UNJUDGED, "judge_truncated")),
    ("/a/", Raw("", 503), (*_UNJUDGED, "judge_unavailable")),
    ("/b/", Raw("", 401), (*_UNJUDGED, "judge_unavailable")),
    ("/a/", Raw("insufficient_quota", 429), (*_UNJUDGED, "judge_unavailable")),
    ("/b/", RESET, (*_UNJUDGED, "judge_unavailable")),
    ("/b/", FAILING, ("WARN", "rubric", "judges_split")),
]


def fault_of(number):
    return FAULTS[number // 10 % len(FAULTS)] if number % 10 == 0 else (None, None, ("PASS", None, None))


def scenario(number):
    patience = {"timeout": 0.2} if fault_of(number)[1] is STALL else {}
    return {"query": f"case {number}", "expects": {"answer": {"contains": "Fine"}}, "judge": {}, **patience}


def inject(server):
    def route(prefix, healthy):
        def respond(request):
            where, fault, _ = fault_of(int(re.search(r"case (\d+)", str(request.body))[1]))
            server.seen.clear()
            return healthy if where != prefix else server.stall() if fault is STALL else fault

        return respond

    server.routes |= {
        prefix: route(prefix, healthy)
        for prefix, healthy in (("/chat", reply("Fine.")), ("/a/", PASSING), ("/b/", PASSING))
    }
