from tests.dashboard.terminal import Terminal
from tests.support.server import WEAK


def test_a_hold_waits_for_a_review_and_the_release_goes_on(project, agent, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.cases({"query": "q", "judge": {}})
    project.write(
        "release.yaml",
        {"steps": [{"name": "try", "accept": {}}, {"name": "tell", "run": ["echo", "[/b] done"]}]},
    )
    project.cli("check")
    with Terminal(project.root, "release") as terminal:
        # Each text is on no earlier screen, whose last lines may still be on their way.
        for shown, keys in (
            ("goes on by itself", "\r"),
            ("v Review", "v"),
            ("good enough?", "pfine\r"),
            ("Review recorded", "\x1b"),
            ("Root causes", "q"),
        ):
            terminal.wait_for(shown)
            terminal.send(keys)
        terminal.wait_for("[/b] done")
        terminal.wait_for(" ended")
        terminal.send("q")
        terminal.read_for(30)
        assert terminal.process.wait(30) == 0
