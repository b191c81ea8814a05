"""Golden facts from real PostgreSQL and MariaDB servers. The agent is a stand-in."""

import pytest
import sqlalchemy as sa

from tests.real import database_servers
from tests.real.relay import stalling_relay
from tests.support.gateway import said, used

# Above 2^53, where a float cannot tell the two apart.
TENANT, NEIGHBOUR = "9007199254740993", "9007199254740992"
FAILED = ("ERROR", "environment", "golden_failed")

QUERIES = """
    from contextlib import suppress

    import sqlalchemy as sa
    from tui_eval import golden_query

    @golden_query
    def sql(db, text, params={}):
        return {"rows": db.rows(text, **params)}

    @golden_query(tenant_free=True)
    def anything(db, text):
        return {"rows": db.rows(text)}

    @golden_query(tenant_free=True)
    def ignoring_errors(db, texts):
        for text in texts[:-1]:
            with suppress(Exception):
                db.rows(text)
        return {"rows": db.rows(texts[-1])}

    @golden_query
    def with_core(db):
        batch = sa.table("batch", sa.column("tenant", sa.BigInteger), sa.column("grade"))
        return {"rows": db.rows(sa.select(batch.c.grade).where(batch.c.tenant == sa.bindparam("tenant")))}
"""
SCHEMA = (
    """CREATE TABLE batch (tenant BIGINT, code VARCHAR(30), ledger NUMERIC(20), grade VARCHAR(30),
        tons NUMERIC(8, 3), ratio DOUBLE PRECISION, done BOOLEAN, day DATE, starts TIME, poured TIMESTAMP,
        note TEXT)""",
    f"""INSERT INTO batch VALUES ({TENANT}, '{TENANT}', {TENANT}, '螺纹钢', 12.5, 0.25, TRUE, '2030-01-02',
        '06:30:00', '2030-01-02 07:45:10', NULL)""",
    f"INSERT INTO batch (tenant, code, ledger, grade) VALUES ({NEIGHBOUR}, '{NEIGHBOUR}', {NEIGHBOUR}, 'theirs')",
    "INSERT INTO batch (tenant, grade) VALUES (7, 'theirs')",
    "CREATE TABLE scratch (n INTEGER)",
    "INSERT INTO scratch VALUES (1)",
)
WRITING_FUNCTION = {
    "postgresql": "CREATE FUNCTION purge_all() RETURNS INT LANGUAGE sql AS 'DELETE FROM scratch RETURNING 1'",
    "mysql": "CREATE FUNCTION purge_all() RETURNS INT DETERMINISTIC BEGIN DELETE FROM scratch; RETURN 1; END",
}
OURS = [{"grade": "螺纹钢"}]


def filled(start):
    with start() as server:
        server.execute(*SCHEMA, WRITING_FUNCTION[server.scheme])
        yield server


@pytest.fixture(scope="session")
def postgresql():
    pytest.importorskip("psycopg")
    yield from filled(database_servers.postgresql)


@pytest.fixture(scope="session")
def mariadb():
    pytest.importorskip("pymysql")
    yield from filled(database_servers.mariadb)


@pytest.fixture(params=["postgresql", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def settings(project, database):
    project.write("golden/queries.py", QUERIES)
    project.write("reply.json", [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}])
    project.config["targets"]["agent"] = {"type": "recorded", "format": "openai", "tenant": TENANT}
    project.config["databases"] = {"erp": {"url": database.url()}}
    return project.config["databases"]["erp"]


@pytest.fixture
def query(project, settings):
    return lambda name, **params: project.run(
        {"input": {"recording": "reply.json"}, "golden": {"query_ref": name, "params": params}}
    )


def rows(result):
    assert result.case["outcome"] == "PASS", result.out
    return result.case["golden"]["facts"][0]["value"]


def refusal(result):
    assert result.finding == FAILED, result.out
    return result.case["reason"].lower()


def assert_unchanged(database):
    assert database.execute("SELECT * FROM scratch") == [(1,)]
    assert database.execute("SELECT 1 FROM information_schema.tables WHERE table_name = 'made'") == []


def test_facts_of_the_usual_column_types(query):
    columns = "tenant, grade, tons, ratio, done, day, starts, poured, note"
    text = f"SELECT {columns} FROM batch WHERE tenant = :tenant AND day = :day AND grade LIKE '%钢'"
    assert rows(query("sql", text=text, params={"day": "2030-01-02"})) == [
        {
            "tenant": int(TENANT),
            "grade": "螺纹钢",
            "tons": 12.5,
            "ratio": 0.25,
            "done": True,
            "day": "2030-01-02",
            "starts": "06:30:00",
            "poured": "2030-01-02T07:45:10",
            "note": None,
        }
    ]


@pytest.mark.parametrize(("said_by_tool", "outcome"), [(3, "PASS"), (4, "FAIL")])
def test_a_tool_is_compared_with_the_database(project, settings, gateway, said_by_tool, outcome):
    result = {"rows": [{"n": said_by_tool}]}
    gateway.script["q"] = [*used("count", result=result), said("Counted.")]
    params = {"text": "SELECT count(*) AS n FROM batch"}
    golden = {"query_ref": "anything", "params": params, "compare": {"rows": "count.result.rows"}}
    assert project.run({"query": "q", "golden": golden}).case["outcome"] == outcome


@pytest.mark.parametrize(
    "condition",
    [
        "tenant = :tenant",
        "code = :tenant",
        "ledger = :tenant",
        "tenant IN (CAST(:tenant AS DECIMAL(20)), 0)",
        "tenant = :tenant AND code = :tenant",
    ],
)
def test_only_the_tenants_rows_are_read(query, condition):
    assert rows(query("sql", text=f"SELECT grade FROM batch WHERE {condition}")) == OURS


@pytest.mark.parametrize("condition", ["tenant IN (:tenant, 0)", "coalesce(tenant, 0) = :tenant"])
def test_a_comparison_that_mysql_would_round_is_refused(query, database, condition):
    result = query("sql", text=f"SELECT grade FROM batch WHERE {condition}")
    if database.scheme == "mysql":
        assert "may round" in refusal(result)
    else:
        assert rows(result) == OURS


def test_a_core_select_gets_the_tenant(query):
    assert rows(query("with_core")) == OURS


def test_a_parameter_cannot_widen_the_query(query):
    text = "SELECT grade FROM batch WHERE tenant = :tenant AND grade = :grade"
    assert rows(query("sql", text=text, params={"grade": "\\' OR 1 = 1 -- "})) == []


def test_the_tenant_cannot_be_replaced_or_left_out(query, database):
    text = "SELECT grade FROM batch WHERE tenant = :tenant"
    assert "login" in refusal(query("sql", text=text, params={"tenant": NEIGHBOUR}))
    comment = "#" if database.scheme == "mysql" else "--"
    assert "does not use :tenant" in refusal(query("sql", text=text.replace("WHERE", f"{comment} WHERE")))


def test_a_text_tenant_is_not_cut_down_to_another_tenants_number(project, query):
    project.config["targets"]["agent"]["tenant"] = "7-east"
    assert "7-east" in refusal(query("sql", text="SELECT grade FROM batch WHERE tenant = :tenant"))


@pytest.mark.parametrize(
    "text",
    [
        "INSERT INTO scratch VALUES (2)",
        "UPDATE scratch SET n = 2",
        "DELETE FROM scratch",
        "SELECT purge_all()",
        "TRUNCATE TABLE scratch",
        "DROP TABLE scratch",
        "ALTER TABLE scratch ADD extra INTEGER",
        "CREATE TABLE made (n INTEGER)",
    ],
)
def test_the_database_refuses_a_write(query, database, text):
    assert "read only transaction" in refusal(query("anything", text=text)).replace("-", " ")
    assert_unchanged(database)


def test_the_database_refuses_several_statements(query, database):
    text = "SELECT 1; COMMIT; START TRANSACTION READ WRITE; DELETE FROM scratch; COMMIT"
    expected = "multiple commands" if database.scheme == "postgresql" else "syntax"
    assert expected in refusal(query("anything", text=text))
    assert_unchanged(database)


def test_the_transaction_cannot_be_left_step_by_step(query, database):
    assert "commit could leave" in refusal(query("anything", text="/* done */ commit"))
    texts = ["COMMIT", "START TRANSACTION READ WRITE", "DELETE FROM scratch", "COMMIT", "SELECT 1"]
    query("ignoring_errors", texts=texts)
    assert_unchanged(database)


def test_the_server_stops_a_slow_statement(query, settings, database):
    settings["timeout"] = 0.3
    sleep = "pg_sleep" if database.scheme == "postgresql" else "sleep"
    reason = refusal(query("anything", text=f"SELECT {sleep}(20) FROM scratch"))
    assert "statement timeout" in reason or "execution was interrupted" in reason


@pytest.mark.parametrize("trigger", [b"", b"scratch"], ids=["connecting", "querying"])
def test_a_stalled_connection_is_given_up(query, settings, database, trigger):
    with stalling_relay(database.port, trigger) as port:
        settings |= {"url": database.url(port=port), "timeout": 0.3}
        reason = refusal(query("anything", text="SELECT n FROM scratch"))
    assert "timeout" in reason or "timed out" in reason


def test_a_wrong_password_is_an_error_that_shows_no_secret(project, query, settings, database):
    settings["url"] = database.url(password="not-the-one-93")
    run, check = query("with_core"), project.cli("check", "--connect")

    assert "authentication failed" in refusal(run) or "access denied" in refusal(run)
    assert check.code != 0
    assert database_servers.USER in check.out + check.err
    shown = "".join([run.out, run.err, str(run.report), check.out, check.err])
    for secret in ("not-the-one-93", f"{database.scheme}://"):
        assert secret not in shown
        assert secret.encode() not in project.stored_bytes()


@pytest.mark.parametrize("variant", range(3))
def test_check_connects_under_each_scheme(project, settings, database, variant):
    schemes = {
        "postgresql": ["postgresql", "postgres", "postgresql+asyncpg"],
        "mysql": ["mysql", "mariadb", "mysql+mysqldb"],
    }
    settings["url"] = database.url(drivername=schemes[database.scheme][variant])
    project.cases({"input": {"recording": "reply.json"}, "golden": {"query_ref": "with_core"}})
    result = project.cli("check", "--connect")
    assert (result.code, "connected, read-only" in result.out) == (0, True), result.out


def test_postgresql_keeps_nothing_beyond_the_transaction(postgresql, tmp_path):
    """A pooler hands the session to another client as soon as the transaction ends."""
    from tui_eval.golden.backends.postgresql import Postgresql

    state = """SELECT name FROM pg_prepared_statements UNION ALL SELECT name FROM pg_settings
        WHERE source IN ('client', 'session') AND name !~ '^transaction_|^client_encoding$'"""
    backend = Postgresql(sa.make_url(postgresql.url()), 30, tmp_path)
    with backend.engine().connect() as connection:
        backend.begin(connection)
        for _ in range(8):  # The driver would prepare a statement that it has seen five times.
            assert connection.exec_driver_sql(state).all() == [("statement_timeout",)]
        connection.commit()
        assert connection.exec_driver_sql(state).all() == []
