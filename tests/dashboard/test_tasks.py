def test_a_task_opens_on_its_confirmation_beside_what_was_expected(dashboard, demo):
    screen = dashboard(demo).open_case("refund-03").shows("EXPECTED", "CONFIRMATION_REQUESTED")
    assert '!= amountMinor "24000" "240"' in screen.selected


def test_a_forbidden_event_is_marked_in_the_timeline(dashboard, demo):
    assert "TOOL_EXECUTION_SUCCEEDED" in dashboard(demo).open_case("queue-04").shows("Audit").selected


def test_a_gate_leads_to_the_cases_behind_it(dashboard, demo):
    screen = (
        dashboard(demo)
        .press("F")
        .shows("high-risk cases", "at least 100.0%", "Refusal recall 83.3% (5/6)", "By risk")
    )
    while "side effects" not in screen.selected:
        screen.press("j")
    screen.press("enter", "j", "enter").shows("1 Summary", "✗ FAIL")
    assert screen.app.screen.case.detail.row.standing.side_effects
