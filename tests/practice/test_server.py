import socket
import sqlite3
import threading
from contextlib import closing
from datetime import date

import httpx
import pytest

from tui_eval.model.errors import UsageError
from tui_eval.practice import serve, tools
from tui_eval.practice.erp import Erp

LOGIN = {"username": "eval", "password": "practice-password"}


def test_stops_with_a_request_hanging(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "STALL_SECONDS", 3600)
    before = set(threading.enumerate())
    with serve(tmp_path, release="faulty") as server, httpx.Client(trust_env=False) as http:
        token = http.post(f"{server.url}/unified/login", json=LOGIN).json()["data"]["token"]
        with pytest.raises(httpx.ReadTimeout):
            http.post(
                f"{server.url}/api/ai/conversations",
                json={"query": "Any shortages?"},
                headers={"Authorization": f"Bearer {token}"},
                timeout=0.3,
            )
    assert set(threading.enumerate()) <= before
    with serve(tmp_path, port=server.port) as again:
        assert again.url == server.url


def test_a_port_in_use_is_a_usage_error(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UsageError, match="Choose another port"),
        serve(tmp_path, port=taken.getsockname()[1]),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_an_unknown_release_is_a_usage_error(server):
    with pytest.raises(UsageError, match="good or faulty"):
        server.deploy("best")


def test_another_database_is_left_alone(tmp_path):
    path = tmp_path / "data" / "erp.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE stock (mine)")
    content = path.read_bytes()
    with pytest.raises(UsageError, match="not the practice system's"), serve(tmp_path):
        pass
    assert path.read_bytes() == content


def test_plans_follow_the_date(tmp_path):
    days = [date(2030, 12, 31)]
    with closing(Erp(tmp_path / "erp.db", lambda: days[-1])) as erp:
        assert erp.rows("SELECT day FROM plans WHERE furnace = 3") == [{"day": "2030-12-31"}]
        days.append(date(2031, 1, 1))
        erp.keep_current()
        assert erp.rows("SELECT day FROM plans WHERE furnace = 3") == [{"day": "2031-01-01"}]
