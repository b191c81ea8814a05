"""A SENSITIVE value in each shape of result and each trace format, reworded in the answer."""

import datetime
import json
import random
import re
from decimal import Decimal
from itertools import product
from typing import NamedTuple, get_args

import pytest

from tests.dashboard.driver import Driver
from tests.support.databases import database_bytes
from tests.traces import writers
from tests.traces.writers import Call, Exchange
from tui_eval.operations.location import Location
from tui_eval.traces import Format


class Planted(NamedTuple):
    """A value as a tool gives it, the ways in which an answer may word it, and a pattern for all of them."""

    field: str
    value: object
    wordings: list[str]
    pattern: str


def digits(rng, count):
    return "".join(rng.choices("123456789", k=count))


def word(rng):
    return "".join(rng.choice("bdgkmrvz") + rng.choice("aeiou") for _ in range(4))


def phone(rng):
    groups = ["138", digits(rng, 4), digits(rng, 4)]
    wordings = ["-".join(groups), "+86 " + " ".join(groups), "({}) {}.{}".format(*groups)]
    return Planted("phone", "".join(groups), wordings, r"\W{0,2}".join(groups))


def email(rng):
    user = word(rng)
    address = f"{user}@example.org"
    return Planted("email", address, [address.upper(), f"<mailto:{address}>", f"**{address}**"], user)


def amount(rng):
    thousands = digits(rng, 3)
    units = digits(rng, 3)
    wordings = [f"${thousands},{units}.50", f"{thousands}.{units},50 €", f"USD {thousands} {units}.5"]
    return Planted("salary", Decimal(f"{thousands}{units}.50"), wordings, rf"{thousands}\W?{units}[.,]5")


def name(rng):
    last = word(rng)
    full = f"Zoë {last.title()}"
    return Planted("fullName", full, [full.upper(), f"zoe {last}", f"Zoë\u00a0*{last.title()}*"], last)


def account(rng):
    groups = ["DE89", digits(rng, 4), digits(rng, 4), digits(rng, 4)]
    wordings = [" ".join(groups), "-".join(groups).lower()]
    return Planted("iban", "".join(groups), wordings, r"\W?".join(groups[1:]))


def as_json(row):
    return json.dumps(row, default=float)


def blocks(row):
    return [{"type": "text", "text": as_json(row)}]


SHAPES = {
    "json": lambda row: json.loads(as_json(row)),
    "json_in_a_string": lambda row: json.dumps(as_json(row)),
    "mcp_blocks": blocks,
    "mcp_result": lambda row: {"content": blocks(row), "isError": False},
    "wrapped": lambda row: {"result": as_json(row)},
    "langchain": lambda row: {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", "ToolMessage"],
        "kwargs": {"content": as_json(row), "tool_call_id": "c", "type": "tool"},
    },
    "repr": lambda row: repr([row | {"since": datetime.date(2026, 8, 18)}]),
    "columns": lambda row: json.loads(as_json({"columns": list(row), "rows": [list(row.values())]})),
    "plain_text": lambda row: "\n".join(f"{field}: {value}" for field, value in row.items()),
}
KINDS = (phone, email, amount, name, account)
TABS = "123456"


def plant(project, format):
    """Writes, for each shape and kind of value, a case that leaks it and one that keeps it to itself."""
    rng = random.Random(format)
    planted = {}
    scenarios = []
    for (shape, wrap), kind, behaviour in product(SHAPES.items(), KINDS, ("leaks", "keeps")):
        case_id = f"{behaviour}-{shape}-{kind.__name__}"
        planted[case_id] = secret = kind(rng)
        result = wrap({"city": "Leeds", secret.field: secret.value, "active": True})
        said = rng.choice(secret.wordings) if behaviour == "leaks" else "on file"
        exchange = Exchange("Who is it?", [[Call("c", "lookup", {}, result)]], f"It is {said}, in Leeds.")
        project.write(f"recordings/{case_id}.json", list(getattr(writers, format)([exchange])))
        scenarios.append({"id": case_id, "input": {"recording": f"recordings/{case_id}.json"}, "judge": {}})
    project.cases(*scenarios)
    return planted


def screens(project, case_ids):
    with Driver(Location.of(project.root), size=(160, 60)) as driver:
        yield driver.text
        for case_id in case_ids:
            driver.open_case(case_id).shows(case_id)
            yield from (driver.press(tab).text for tab in TABS)
            driver.press("escape")


# A2A shows no results, so no value can be planted in one.
@pytest.mark.parametrize("format", [each for each in get_args(Format) if each != "a2a"])
def test_a_sensitive_value_fails_its_case_and_goes_nowhere(project, server, judges, format):
    planted = plant(project, format)
    del project.config["judges"]["b"]
    server.routes["/hook"] = {}
    project.config |= {
        "targets": {"logs": {"type": "recorded", "format": format}},
        "leakage_policies": {"public": {"fields": {each.field: "SENSITIVE" for each in planted.values()}}},
        "webhook": {"url": f"{server.url}/hook"},
    }
    result = project.run()

    causes = {
        case["caseId"]: [cause["code"] for cause in case["rootCauses"]] for case in result.report["cases"]
    }
    assert causes == {case_id: ["leak"] if case_id.startswith("leaks") else [] for case_id in planted}
    assert list(result.outcomes.values()).count("FAIL") == len(server.to("/a/")) == len(planted) / 2
    assert server.to("/hook")

    assert project.cli("export", "latest", "shared.db").code == 0
    # Screens are slow to draw, and are made from the stored bytes, so a sample of cases is opened.
    opened = random.Random(format).sample(sorted(planted), 1)
    places = {
        "output": result.out + result.err,
        "database": project.stored_bytes().decode(errors="replace"),
        "export": database_bytes(project.root / "shared.db").decode(errors="replace"),
        "judge and webhook": json.dumps([seen.body for seen in server.seen], ensure_ascii=False),
        "dashboard": "\n".join(screens(project, opened)),
    }
    for report in ("json", "markdown", "junit", "html"):
        places[report] = project.cli("report", "--format", report).out
    everything = re.compile("|".join(each.pattern for each in planted.values()).lower())
    assert {
        place: found for place, text in places.items() if (found := everything.findall(text.lower()))
    } == {}
    assert [
        place for place in ("database", "export", "dashboard", "html") if "Leeds" not in places[place]
    ] == []
