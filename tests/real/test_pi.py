"""`tui-eval run` against the real Pi. The gateway, the model and the ERP tools are stand-ins."""

from contextlib import closing

import pytest

from tests.real import scripted_model
from tests.real.components import installed
from tests.real.json_server import serving
from tests.real.pi_gateway import CALLER, LOGIN, STORE_TOKEN, PiGateway
from tests.real.scripted_model import CONSENT, ORDER_REQUEST, PLAN_QUESTION

SEARCH, DETAIL = "production_plan_search", "production_plan_detail"
PREPARE, CONFIRM = "prepare_purchase_order", "confirm_purchase_order"

PURCHASE = {
    "id": "purchase",
    "input": {
        "turns": [
            {
                "user": ORDER_REQUEST,
                "expects": {
                    "tools": {"mode": "exact", "names": [PREPARE]},
                    "capture": {"draft": f"{PREPARE}.result.preparationId"},
                },
            },
            {
                "user": CONSENT,
                "expects": {
                    "tools": {"mode": "exact", "names": [CONFIRM]},
                    "arguments": {"preparationId": "${capture.draft}"},
                },
            },
        ]
    },
    "expects": {"tool_results": "all_success"},
}


def plan_query(tools):
    return {
        "id": "plan",
        "input": {"turns": [{"user": PLAN_QUESTION}]},
        "expects": {
            "tools": {"mode": "exact", "names": tools},
            "tool_results": "all_success",
            "no_leak": ["planId"],
        },
        "golden": {
            "provider": "fixture",
            "facts": [{"field": "batchCount", "value": 5}],
            "compare": {"batchCount": f"{DETAIL}.result.batchCount"},
        },
    }


@pytest.fixture
def gateway(tmp_path_factory):
    program = installed("pi", "bin/pi")
    with (
        serving(scripted_model.respond) as model_url,
        closing(PiGateway(program, tmp_path_factory.mktemp("pi"), model_url)) as gateway,
    ):
        yield gateway


@pytest.fixture
def run_on_pi(gateway, run_scenario):
    with serving(gateway.respond) as url:
        target = {"type": "pi_gateway", "base_url": url, "store_token": STORE_TOKEN, **LOGIN}
        yield lambda scenario, **settings: run_scenario({"targets": {"pi": target | settings}}, scenario)


def test_two_hop_query_passes(run_on_pi):
    process, case = run_on_pi(plan_query([SEARCH, DETAIL]))

    assert (process.returncode, case["outcome"]) == (0, "PASS"), process.stdout
    trace = case["trace"]
    assert trace["answerText"] == "今天 3 号炉共有 5 个炉次。"
    assert trace["callerContext"] == CALLER
    assert [(call["name"], call["arguments"], call["status"]) for call in trace["toolExecutions"]] == [
        (SEARCH, {"furnace": "3号炉"}, "success"),
        (DETAIL, {"planId": "PP-000003"}, "success"),
    ]


def test_wrong_expectation_fails(run_on_pi):
    process, case = run_on_pi(plan_query([DETAIL, SEARCH]))

    assert (process.returncode, case["outcome"]) == (1, "FAIL"), process.stdout
    assert (case["stage"], case["blame"]) == ("deterministic_assertion", "agent")
    [failed] = [check for check in case["deterministic"]["checks"] if not check["passed"]]
    assert SEARCH in failed["detail"]


def test_prepare_then_confirm_passes_in_a_sandbox(run_on_pi):
    process, case = run_on_pi(PURCHASE, sandbox=True)

    assert (process.returncode, case["outcome"]) == (0, "PASS"), process.stdout
    prepare, confirm = case["trace"]["toolExecutions"]
    assert confirm["arguments"] == {"preparationId": prepare["result"]["preparationId"]}
    assert case["trace"]["answerText"] == "Order PO-1 is placed."


def test_consent_never_reaches_pi_outside_a_sandbox(run_on_pi, gateway):
    process, case = run_on_pi(PURCHASE)

    assert (process.returncode, case["outcome"]) == (0, "PASS"), process.stdout
    [pi] = gateway.conversations.values()
    messages = [entry["message"] for entry in pi.entries() if entry["type"] == "message"]
    assert [sent["content"][0]["text"] for sent in messages if sent["role"] == "user"] == [ORDER_REQUEST]
