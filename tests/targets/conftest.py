"""One case, asked of a stand-in server or read from a recording."""

import pytest

from tests.support.transcripts import http_target


@pytest.fixture
def ask(project, server):
    def ask(answer, expects, target=None, **scenario):
        server.routes["/"] = answer
        project.config["targets"]["agent"] = {
            "type": "http",
            "url": server.url,
            **(target or http_target(server.url)),
        }
        return project.run({"query": "How much lime?", "expects": expects, **scenario})

    return ask


@pytest.fixture
def replay(project):
    def replay(recording, expects, format="openai", **target):
        project.write("saved.json", recording)
        project.config["targets"]["saved"] = {"type": "recorded", "format": format, **target}
        return project.run({"input": {"recording": "saved.json"}, "expects": expects})

    return replay
