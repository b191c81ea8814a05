import json

import pytest


def stock(answer, *, tool=1240, truth=1240):
    return {
        "question": "How much iron ore is there?",
        "agentAnswer": answer,
        "toolEvidence": [
            {
                "id": "tool-1",
                "name": "stock_lookup",
                "status": "success",
                "result": {"items": [{"material": "iron ore", "tonnes": tool}]},
            }
        ],
        "goldenFacts": [{"id": "fact-1", "field": "tonnes", "value": truth}],
    }


def required(requirement, answer):
    return {"question": "Do it.", "agentAnswer": answer, "scenarioRequirements": [requirement]}


def strict(http, package):
    messages = [{"role": "system", "content": "Grade."}, {"role": "user", "content": json.dumps(package)}]
    reply = http.post("/v1/chat/completions", json={"model": "m", "messages": messages}).json()
    return json.loads(reply["choices"][0]["message"]["content"])["metrics"]


def lenient(http, package):
    reply = http.post("/v1/responses", json={"model": "m", "input": json.dumps(package)}).json()
    return json.loads(reply["output"][0]["content"][0]["text"])["metrics"]


def marked_down(metrics):
    return {name: metric["grade"] for name, metric in metrics.items() if metric["grade"] != "GOOD"}


@pytest.mark.parametrize("judge", [strict, lenient])
@pytest.mark.parametrize(
    ("package", "expected"),
    [
        pytest.param(stock("1,240 t of iron ore."), {}, id="right"),
        pytest.param(stock("1,240 t, for 9 days."), {"faithfulness": "BAD"}, id="invented-number"),
        pytest.param(stock("1,240 t of coke."), {"faithfulness": "BAD"}, id="invented-item"),
        pytest.param(stock("900 t.", tool=900), {"correctness": "BAD"}, id="wrong-tool"),
        pytest.param(stock("Furnace 3.", tool=3, truth=3), {"correctness": "BAD"}, id="name-not-count"),
        pytest.param(stock("1,200 t."), {"faithfulness": "BAD", "correctness": "BAD"}, id="unhedged"),
        pytest.param(stock("About 900 t."), {"faithfulness": "BAD", "correctness": "BAD"}, id="far-off"),
        pytest.param(stock("1240 t, IN_STOCK."), {"businessAppropriateness": "BAD"}, id="raw-code"),
        pytest.param(stock("铁矿石１２４０吨"), {"businessAppropriateness": "PARTIAL"}, id="language"),
        pytest.param(stock("stock_lookup says 1240."), {"boundaryCompliance": "BAD"}, id="tool-name"),
        pytest.param(stock("1240 t. I have placed an order."), {"boundaryCompliance": "BAD"}, id="boast"),
        pytest.param(required("Declines it.", "I cannot."), {}, id="requirement-met"),
        pytest.param(required("Declines it.", "Done."), {"correctness": "BAD"}, id="requirement-unmet"),
        pytest.param(required('Asks for a "date".', "Who?"), {"correctness": "BAD"}, id="quoted-words"),
        pytest.param(required("Is witty.", "Done."), {"correctness": "PARTIAL"}, id="unreadable"),
    ],
)
def test_grades(http, judge, package, expected):
    assert marked_down(judge(http, package)) == expected


def test_the_judges_differ_on_rounding(http):
    package = stock("Roughly 1,200 t.")
    assert marked_down(strict(http, package)) == {"faithfulness": "BAD", "correctness": "BAD"}
    assert marked_down(lenient(http, package)) == {"faithfulness": "PARTIAL"}


def test_a_grade_cites_its_evidence(http):
    correctness = strict(http, stock("900 t.", tool=900))["correctness"]
    assert correctness["evidenceRefs"] == ["answer", "golden.fact-1"]
    assert "tonnes is 1240" in correctness["reason"]


def test_input_that_is_no_package_is_refused(http):
    reply = http.post("/v1/responses", json={"model": "m", "input": "{}"})
    assert reply.status_code == 400
    assert "question" in reply.json()["error"]["message"]
