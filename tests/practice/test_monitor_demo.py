import re

from tests.dashboard.terminal import Terminal


def test_the_story_in_plain_lines(project, monkeypatch):
    # The wait between rounds is what makes the demo take a minute.
    monkeypatch.setattr("tui_eval.cli.demo_monitor.EVERY_SECONDS", 0.1)
    # With so short a wait, the tidying after a round would otherwise make the state STALE.
    monkeypatch.setattr("tui_eval.model.monitor.INTERVALS_TO_STALE", 1000)
    project.config = None
    result = project.cli("demo", project.root / "demo", "--monitor")
    states = re.findall(r"^[\d-]+ [\d:]+ (\w+)", result.out, re.MULTILINE)
    assert states == ["HEALTHY"] * 3 + ["FAILING"] * 3 + ["DEGRADED", "HEALTHY"]
    assert "Roll back 1.5.0 -> 1.4.0: another tenant's data is exposed" in result.out
    assert "RECOVERED" in result.out
    assert result.code == 0


def test_it_opens_the_monitor_s_dashboard_on_a_terminal(tmp_path):
    with Terminal(tmp_path, "demo", "--monitor") as terminal:
        terminal.wait_for("HEALTHY")
        terminal.send("q")
        terminal.wait_for("Stop monitoring?")
        terminal.send("y")
        terminal.wait_for("The rounds are kept")
        assert terminal.process.wait(30) == 130
