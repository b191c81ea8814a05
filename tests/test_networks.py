"""Charsets, proxies, headers and connections. Each server is a loopback stand-in, but for the real uvicorn."""

import asyncio
import json
import socket
import ssl
from contextlib import aclosing, closing

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.support.server import Raw, Server
from tests.test_http_client import get
from tui_eval.http import Http, HttpError, Request, public_tls


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("said", "encoding", "charset", "outcome"),
    [
        ("密码", "gbk", ";charset=GBK", "FAIL"),
        ("库存", "gbk", ";charset=GBK", "PASS"),
        ("密码 镕", "gbk", '; charset="gb2312"', "FAIL"),
        ("密码", "utf-8-sig", "", "FAIL"),
        ("密码", "utf-16", ";charset=utf-16", "FAIL"),
        ("密码", "utf-8", ";charset=ISO-8859-1", "FAIL"),
        ("clé", "latin-1", ";charset=ISO-8859-1", "FAIL"),
        ("密码", "utf-8", ";charset=utf8mb4", "FAIL"),
        ("密码", "utf-8", ";charset=hex", "FAIL"),
        ("密码", "gbk", "", "ERROR"),
    ],
)
def test_omits_sees_what_was_said(project, server, streamed, said, encoding, charset, outcome):
    body = json.dumps({"a": said}, ensure_ascii=False)
    kind = "application/json"
    reading = {"answer": "a"}
    if streamed:
        body = f"data: {body}\n\ndata: [DONE]\n\n"
        kind = "text/event-stream"
        reading = {"stream": {"text": "a"}}
    server.routes["/"] = Raw(body.encode(encoding), headers={"Content-Type": kind + charset}, piece=3)
    project.config["targets"]["agent"] = {"type": "http", "url": server.url, **reading}
    result = project.run({"query": "q", "expects": {"answer": {"omits": ["密码", "clé"]}}})
    assert result.case["outcome"] == outcome
    assert ("name its charset" in result.out) == (outcome == "ERROR")


def test_an_error_page_in_any_encoding_keeps_its_status(server):
    server.routes["/"] = Raw("密码".encode("gbk"), 401)
    with pytest.raises(HttpError, match="HTTP 401"):
        get(server.url)


def test_a_page_may_be_garbled_but_not_json_that_is_called_a_page(server):
    server.routes["/page"] = Raw("<p>密码".encode("gbk"), headers={"Content-Type": "text/html"})
    server.routes["/json"] = Raw('["密码"]'.encode("gbk"), headers={"Content-Type": "text/html"})
    assert get(f"{server.url}/page").text.startswith("<p>")
    with pytest.raises(HttpError, match="name its charset"):
        get(f"{server.url}/json")


def test_a_long_header_is_read(server):
    server.routes["/"] = Raw({}, headers={"Content-Security-Policy": "a.example " * 6000})
    assert get(server.url).json() == {}


@pytest.fixture
def proxy(server, monkeypatch):
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    server.routes["/"] = "direct"
    with closing(Server()) as proxy:
        proxy.routes["/"] = "proxied"
        yield proxy


@pytest.mark.parametrize(
    ("no_proxy", "way"),
    [(".corp.example, 127.0.0.0/8", "direct"), ("127.0.0.9/24", "direct"), ("10.0.0.0/8,::1/128", "proxied")],
)
def test_no_proxy_takes_ranges(server, proxy, monkeypatch, no_proxy, way):
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", no_proxy)
    assert get(f"{server.url}/").text == way


def test_a_socks_proxy_is_refused_by_name(server, proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", proxy.url.replace("http://", "socks5://me:hunter2@"))
    with pytest.raises(HttpError, match="ALL_PROXY names a socks5 proxy") as refusal:
        get(server.url)
    assert "hunter2" not in str(refusal.value)
    assert server.seen == proxy.seen == []
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert get(server.url).text == "direct"


def test_macos_asks_the_system_about_certificates(tmp_path, monkeypatch):
    """A stand-in for macOS: truststore is real, but here it asks OpenSSL and not the keychain."""
    truststore = pytest.importorskip("truststore")
    ca = pytest.importorskip("trustme").CA()
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(serving)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setattr("tui_eval.http._OPENSSL_HAS_THE_ROOTS", False)
    assert type(public_tls()) is truststore.SSLContext
    with closing(Server(serving)) as server:
        server.routes["/"] = "ok"
        with pytest.raises(HttpError, match="CERTIFICATE_VERIFY_FAILED"):
            get(server.url, public_tls())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert get(server.url, public_tls()).text == "ok"


def test_an_agent_that_raises_under_uvicorn_does_not_cost_the_next_request():
    seen = []

    async def chat(request):
        seen.append((await request.json(), request.client.port))
        if seen[-1][0] == "raise":
            raise RuntimeError
        return JSONResponse("fine")

    agent = Starlette(routes=[Route("/", chat, methods=["POST"])])

    async def slow_to_log(scope, receive, send):
        """Keeps open the moment between Starlette's reply and uvicorn's hanging up."""
        try:
            await agent(scope, receive, send)
        except RuntimeError:
            await next_was_answered.wait()
            raise

    async def ask(listener):
        serving = uvicorn.Server(
            uvicorn.Config(slow_to_log, lifespan="off", log_config=None, interface="asgi3")
        )
        served = asyncio.create_task(serving.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        async with aclosing(Http()) as http:
            await http.send(Request("POST", url, {}, "first"), 30)
            with pytest.raises(HttpError, match="HTTP 500: Internal Server Error"):
                await http.send(Request("POST", url, {}, "raise"), 30)
            await http.send(Request("POST", url, {}, "next"), 30)
        next_was_answered.set()
        serving.should_exit = True
        await served

    next_was_answered = asyncio.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(ask(listener))
    bodies, ports = zip(*seen, strict=True)
    assert bodies == ("first", "raise", "next")
    assert ports[1] != ports[2]
