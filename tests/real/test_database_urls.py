"""Database URLs that are refused before anything is sent."""

import sys

import pytest

QUERY = """
    from tui_eval import golden_query

    @golden_query(tenant_free=True)
    def one(db):
        return db.rows("SELECT 1 AS n")[0]
"""


def refusal(project, url):
    project.write("golden/queries.py", QUERY)
    project.config["databases"] = {"erp": {"url": url}}
    result = project.run({"query": "q", "golden": {"query_ref": "one"}})
    assert result.code == 2, result.out
    assert "hunter" not in result.out + result.err
    return result.err


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"), [("postgres", "psycopg", "postgresql"), ("mariadb", "pymysql", "mysql")]
)
def test_a_missing_driver_names_its_extra(project, gateway, monkeypatch, scheme, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"tui_eval.golden.backends.{extra}", raising=False)
    url = gateway.settings["base_url"].replace("http://", f"{scheme}://me:hunter22@")
    assert f'pip install ".[{extra}]"' in refusal(project, url)


@pytest.mark.parametrize(
    ("url", "word"),
    [
        ("me:hunter22@{address}/erp", "cannot be read"),
        ("postgresql://me:hunter22/erp", "cannot be read"),
        ("mysql://me:top@hunter22@{address}/erp", "%40"),
        ("oracle://me:hunter22@{address}/erp", "not supported"),
    ],
)
def test_a_bad_url_is_not_shown(project, gateway, server, url, word):
    assert word in refusal(project, url.format(address=server.url.removeprefix("http://")))
