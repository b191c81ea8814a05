"""The monitor's demo: it watches the practice system while a bad release comes and goes."""

from tui_eval.cli.console import on_terminal, say
from tui_eval.cli.exit_codes import HOLD, INTERRUPTED
from tui_eval.cli.monitor_dashboard import monitor_in_dashboard
from tui_eval.cli.monitoring import monitor_in_lines
from tui_eval.model.monitor import Status
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.watch import MonitorRequest
from tui_eval.operations.run import RunRequest
from tui_eval.practice.server import PracticeServer
from tui_eval.practice.story import EVERY_SECONDS, DeployStory


def tell_story(location: Location, server: PracticeServer, *, no_tui: bool) -> int:
    """Returns the exit code."""
    story = DeployStory(server)

    def goes_on(status: Status) -> bool:
        if told := story.go_on(status):
            say(f"\n{told}\n")
        return not story.over

    if on_terminal() and not no_tui:
        arguments = ["monitor", "--every", f"{EVERY_SECONDS}s", "--config", str(location.config)]
        code = monitor_in_dashboard(location, arguments, story.go_on)
    else:
        request = MonitorRequest(RunRequest(), every=EVERY_SECONDS)
        code = monitor_in_lines(location, request, with_parent=False, goes_on=goes_on)
    say(f"The rounds are kept: tui-eval watch --config {location.config}")
    if story.succeeded:
        return 0
    return INTERRUPTED if code == INTERRUPTED and not story.over else HOLD
