"""The real MCP SDK on an awkward network. The server and the proxy are loopback stand-ins."""

import json
import ssl
from contextlib import closing

import pytest

from tests.support.server import Raw, Server
from tests.targets.test_mcp_rate_limit import RESULTS
from tests.test_networks import proxy

__all__ = ["proxy"]

CASE = {"input": {"tool": "stock"}, "expects": {"equals": {"stock.result": "库存"}}}


def serve(project, server, kind="application/json", encoding="utf-8"):
    results = RESULTS | {"tools/call": {"content": [{"type": "text", "text": "库存"}]}}

    def respond(request):
        if "id" not in request.body:
            return Raw("", 202)
        result = results.get(request.body["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        body = json.dumps({"jsonrpc": "2.0", "id": request.body["id"], **outcome}, ensure_ascii=False)
        if "event-stream" in kind:
            body = f"data: {body}\n\n"
        headers = {"Content-Type": kind, "Content-Security-Policy": "a.example " * 6000}
        return Raw(body.encode(encoding), headers=headers)

    server.routes = {"/mcp": respond}
    project.config["targets"]["tools"] = {"type": "mcp", "url": f"{server.url}/mcp"}


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
@pytest.mark.parametrize(
    ("charset", "encoding", "outcome"),
    [(";charset=GBK", "gbk", "PASS"), ("", "utf-8-sig", "PASS"), ("", "gbk", "ERROR")],
)
def test_a_reply_with_a_long_header_is_read_in_its_charset(project, server, kind, charset, encoding, outcome):
    serve(project, server, kind + charset, encoding)
    assert project.run(CASE).case["outcome"] == outcome


@pytest.mark.parametrize(("no_proxy", "is_direct"), [("127.0.0.0/8", True), ("10.0.0.0/8", False)])
def test_no_proxy_takes_ranges(project, server, proxy, monkeypatch, no_proxy, is_direct):
    serve(project, proxy)
    serve(project, server)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", no_proxy)
    assert project.run(CASE).case["outcome"] == "PASS"
    assert (bool(server.seen), bool(proxy.seen)) == (is_direct, not is_direct)


def test_a_socks_proxy_is_refused_by_name(project, server, proxy, monkeypatch):
    serve(project, server)
    monkeypatch.setenv("all_proxy", proxy.url.replace("http://", "socks5://"))
    assert "ALL_PROXY names a socks5 proxy" in project.run(CASE).out
    assert server.seen == proxy.seen == []


def test_the_system_s_certificates_are_trusted(project, tmp_path, monkeypatch):
    ca = pytest.importorskip("trustme").CA()
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(serving)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Server(serving)) as server:
        serve(project, server)
        assert "CERTIFICATE_VERIFY_FAILED" in project.run(CASE).out
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert project.run(CASE).case["outcome"] == "PASS"
