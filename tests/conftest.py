import pytest
from hypothesis import settings

from tests.support.gateway import Gateway
from tests.support.project import Project
from tests.support.server import PASSING, Raw, Server
from tests.support.tasks import TaskService
from tests.support.transcripts import http_target, reply
from tui_eval.operations.setup import COMMIT_VARIABLES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (*COMMIT_VARIABLES, "TUI_EVAL_COMMIT", "GITHUB_ACTIONS", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("tui_eval.judging.delivery.FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("tui_eval.rate_limit.FIRST_BACKOFF", 0.001)
    project = Project(tmp_path, capsys)
    yield project
    for process in project.processes:
        with process:
            process.kill()


@pytest.fixture
def gateway(project, server):
    gateway = Gateway(server)
    project.config["targets"]["agent"] = gateway.settings
    return gateway


@pytest.fixture
def agent(project, server):
    """An `http` target. Script it by question; it says "Fine." to any other."""
    script = {}

    def respond(request):
        if "message" not in (request.body or {}):
            return Raw("no message", 400)
        answer = script.get(request.body["message"], reply("Fine."))
        return answer(request) if callable(answer) else answer

    server.routes["/chat"] = respond
    project.config["targets"]["agent"] = http_target(f"{server.url}/chat")
    return script


@pytest.fixture
def tasks(project, server, monkeypatch):
    monkeypatch.setattr("tui_eval.targets.task_api.FIRST_BACKOFF", 0.001)
    project.config["targets"]["tasks"] = {"type": "task_api", "base_url": server.url}
    return TaskService(server)


@pytest.fixture
def judges(project, server):
    """Two judges that pass everything. Script them through the routes /a and /b."""
    price = {"input": 1000, "output": 2000, "cached_input": 100}
    project.config["judges"] = {
        name: {
            "type": "openai_chat",
            "base_url": f"{server.url}/{name}/v1",
            "model": f"model-{name}",
            "price": price,
        }
        for name in "ab"
    }
    server.routes |= {"/a/": PASSING, "/b/": PASSING}
    return server.routes
