"""Rewrites the README's recording: the real monitor, watching the practice system through a bad deploy."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.screenshots import DOCS, self_contained, use_default_look
from tests.dashboard.driver import Driver
from tests.support.project import wait_until
from tui_eval import practice
from tui_eval.operations.location import Location
from tui_eval.practice.story import EVERY_SECONDS, FAULTY, GOOD

SIZE = (112, 30)


class Frame(NamedTuple):
    """One screen of the recording, and how long it is shown."""

    svg: str
    seconds: float


def frames(folder: Path) -> Iterator[Frame]:
    with practice.serve(folder) as system:
        practice.write_workspace(folder, system.port)
        command = [sys.executable, "-m", "tui_eval", "monitor", "--every", f"{EVERY_SECONDS}s", "--no-tui"]
        log = folder / "monitor.log"
        with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output) as monitor:
            try:
                wait_until(lambda: "HEALTHY" in log.read_text("utf-8"))
                with Driver(Location.of(folder), size=SIZE, monitor=True) as screen:

                    def after(rounds: int, state: str, seconds: float) -> Frame:
                        return Frame(screen.shows(state, f"{rounds} rounds", "next in").svg, seconds)

                    yield after(2, "HEALTHY", 1.5)
                    yield after(3, "HEALTHY", 2)
                    system.deploy(FAULTY)
                    yield after(4, "FAILING", 4)
                    yield Frame(screen.press("enter").shows("FAIL").svg, 4)
                    screen.press("escape")
                    yield after(5, "FAILING", 1)
                    # A third column leaves room for the version's label.
                    yield after(6, "FAILING", 1)
                    system.deploy(GOOD)
                    yield after(7, "DEGRADED", 2)
                    yield after(8, "HEALTHY", 3)
            finally:
                monitor.terminate()


def animated(shown: list[Frame]) -> str:
    """One SVG in which each frame is visible in its turn. A viewer that cannot animate shows the bad deploy."""
    total = sum(frame.seconds for frame in shown)
    still = max(shown, key=lambda frame: frame.seconds)
    layers = []
    start = 0.0
    for frame in shown:
        times = f"0;{start / total:.4f};{(start + frame.seconds) / total:.4f}"
        switch = (
            f'<animate attributeName="opacity" values="0;1;0" keyTimes="{times}" calcMode="discrete"'
            f' dur="{total:g}s" repeatCount="indefinite"/>'
        )
        layers.append(f'<g opacity="{int(frame is still)}">{switch}{self_contained(frame.svg)}</g>')
        start += frame.seconds
    box = re.findall(r'viewBox="[^"]*"', shown[0].svg)[0]
    return f'<svg {box} xmlns="http://www.w3.org/2000/svg">\n' + "\n".join(layers) + "\n</svg>\n"


if __name__ == "__main__":
    use_default_look()
    with tempfile.TemporaryDirectory() as scratch:
        (DOCS / "images" / "monitor.svg").write_text(animated(list(frames(Path(scratch)))), "utf-8")
