"""Times `mutate` on 1,000 cases that catch every fault, and on 1,000 that catch none.

python -m tests.benchmarks.mutate
"""

import tempfile
from pathlib import Path

from tests.benchmarks.commands import fresh, timed
from tests.support.server import Server
from tests.support.transcripts import call, http_target, reply

SIZE = 1000
STRONG = {
    "tools": [
        {"name": "search", "arguments": {"material": "lime"}},
        {"name": "detail", "arguments": {"itemId": "IT-90417"}},
    ],
    "answer": {"contains": "1240"},
    "no_leak": ["itemId"],
}
WEAK = {"answer": {"omits": "password"}}


def main():
    server = Server()
    server.routes["/chat"] = reply(
        "There are 1,240 t of lime.",
        call("search", {"material": "lime"}, {"items": [{"itemId": "IT-90417"}]}, "1"),
        call("detail", {"itemId": "IT-90417"}, {"tonnes": 1240}, "2"),
    )
    config = {"targets": {"agent": http_target(f"{server.url}/chat", tool_error_pattern="^Error")}}
    with tempfile.TemporaryDirectory() as scratch:
        for name, expects, tally in (("strong", STRONG, "9,000 caught"), ("weak", WEAK, "9,000 missed")):
            cases = [{"query": f"How much lime is in yard {n}?", "expects": expects} for n in range(SIZE)]
            folder = fresh(Path(scratch), name, config, cases)
            timed(f"run, {SIZE:,} {name} cases", folder, "run", must_say=f"{SIZE:,} PASS")
            timed(f"mutate, {tally}", folder, "mutate", per=SIZE, must_say=tally)
    server.close()


if __name__ == "__main__":
    main()
