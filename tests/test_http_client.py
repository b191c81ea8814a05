import asyncio
import ssl
from contextlib import aclosing, closing

import pytest

from tests.support.server import Server
from tui_eval.cookies import Cookies
from tui_eval.http import Http, HttpError, Request, public_tls


def get(url, tls=None):
    async def send():
        async with aclosing(Http(tls)) as http:
            return await http.send(Request("GET", url, {}), 30)

    return asyncio.run(send())


@pytest.mark.parametrize(
    ("written", "path", "query"),
    [
        ("/a/%2E%2E/b%2Fc?q=%26%2B%2525", "/a/%2E%2E/b%2Fc", "q=%26%2B%2525"),
        ("/炉 1?q=炉", "/%E7%82%89%201", "q=%E7%82%89"),
        ("/api/../login", "/login", ""),
    ],
)
def test_a_url_is_escaped_once(server, written, path, query):
    server.routes["/"] = {}
    get(server.url + written)
    assert [(seen.path, seen.query) for seen in server.seen] == [(path, query)]


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "[::1]:8000", "localhost", "agent", "agent.example"])
def test_cookies_return_to_their_host_as_they_were_set(host):
    cookies = Cookies()
    cookies.receive(f"http://{host}/login", ["a=x/y+z==; Path=/; HttpOnly; SameSite=Lax", 'b="x y"'])
    assert cookies.header_for(f"http://{host}/chat") == 'a=x/y+z==; b="x y"'
    assert cookies.header_for("http://other.example/chat") is None


@pytest.mark.parametrize("attribute", ["Path=/admin", "Secure", "Max-Age=0", "Domain=other.example"])
def test_a_cookie_that_does_not_apply_is_not_sent(attribute):
    cookies = Cookies()
    cookies.receive("http://agent.example/login", [f"a=1; {attribute}", "b=2"])
    assert cookies.header_for("http://agent.example/chat") == "b=2"


def test_a_case_does_not_change_the_cookies_of_the_login():
    login = Cookies()
    login.receive("http://agent.example/", ["sid=login"])
    case = Cookies()
    case.update(login)
    assert case.get("sid") == "login"
    case.receive("http://agent.example/", ["sid=case"])
    assert (login.get("sid"), case.get("sid")) == ("login", "case")


def test_a_ca_that_the_system_trusts_is_trusted(tmp_path, monkeypatch):
    ca = pytest.importorskip("trustme").CA()
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(serving)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Server(serving)) as server:
        server.routes["/"] = {"ok": True}
        with pytest.raises(HttpError, match="CERTIFICATE_VERIFY_FAILED"):
            get(server.url, public_tls())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert get(server.url, public_tls()).json() == {"ok": True}
