"""The console's routes, with no browser: logins, other sites, grants, limits and worksheets."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

from harness.console import KEY_HEADER, Api
from harness.server import Server, make_certificate, password_of
from harness.system import LOOPBACK, wait_until

ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9"
CALLS = [
    "user",
    "sql",
    "open",
    "close",
    "cancel",
    "jobs",
    "tables",
    "summaries",
    "history",
    "logout",
]


@pytest.fixture
def server(tarn):
    with Server(tarn) as server:
        yield server


@pytest.fixture
def api(server):
    return Api(server.url)


def test_the_page_is_whole_and_has_a_strict_policy(server):
    assert f"The console is at {server.url}\n" in server.running.output
    page = requests.get(server.url)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|\*|http|data:", policy)
    files = re.findall(r'(?:src|href)="([^"]*)"', page.text)
    types = {requests.get(f"{server.url}/{file}").headers["Content-Type"] for file in files}
    assert {kind.split(";")[0] for kind in types} == {
        "text/javascript",
        "text/css",
        "image/svg+xml",
    }
    licences = requests.get(f"{server.url}/licences.txt").text
    assert all(name in licences for name in ("preact", "uplot", "@codemirror/view"))
    assert requests.post(server.url).status_code == 405


def test_a_login_takes_both_its_cookie_and_its_key(server, api):
    cookie, *attributes = api.login.headers["Set-Cookie"].split("; ")
    assert attributes == ["HttpOnly", "SameSite=Strict"]
    key = api.http.headers[KEY_HEADER]
    other = Api(server.url).http.headers[KEY_HEADER]

    def status(call, cookie, key):
        headers = {"Cookie": cookie, KEY_HEADER: key}
        return requests.post(f"{server.url}/api/{call}", json={}, headers=headers).status_code

    for call in CALLS:
        assert status(call, cookie, "none") == status(call, cookie, other) == 401
        assert status(call, "", key) == 401
    planted = cookie.split("=")[0] + "=planted"
    assert status("user", f"{planted}; {cookie}", key) == 200
    for path in ("v1/config", "metrics"):
        headers = {"Cookie": cookie, KEY_HEADER: key, "Authorization": f"Bearer {key}"}
        assert requests.get(f"{server.url}/{path}", headers=headers).status_code == 401
    api.call("logout")
    assert status("user", cookie, key) == 401
    assert not api.http.cookies


def test_the_cookie_is_secure_under_tls(tarn, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server(tarn, "--tls-cert", certificate, "--tls-key", key) as server:
        api = Api(server.url, certificate=str(certificate))
        assert "; Secure" in api.login.headers["Set-Cookie"]
        assert api.rows("SELECT 1") == [["1"]]
        assert f"The console is at {server.url}\n" in server.running.output


def test_guesses_are_limited(server):
    assert {Api(server.url, password="wrong").login.status_code for _ in range(10)} == {401}
    assert Api(server.url).login.status_code == 429


@pytest.mark.parametrize("change", ["ALTER USER ana IDENTIFIED BY 'other'", "DROP USER ana"])
def test_a_login_ends_with_its_password_or_its_user(server, tarn, change):
    server.add_user("ana")
    api = Api(server.url, "ana")
    assert api.call("user") == {"name": "ana", "admin": False, "readable": []}
    tarn.sql(change)
    assert api.send("user").status_code == 401


def test_other_sites_are_refused(server, api, tarn):
    login = {"user": "admin", "password": password_of("admin")}
    for call, body in [
        ("sql", {"sql": "CREATE TABLE t (n INT)"}),
        ("login", login),
        ("logout", {}),
    ]:
        url = f"{server.url}/api/{call}"
        for headers, status in [
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": f"http://{LOOPBACK}:{server.pg_port}"}, 403),
            ({"Origin": f"{server.url}.other.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site"}, 403),
            ({"Sec-Fetch-Site": "same-site", "Origin": server.url}, 403),
            ({KEY_HEADER: None}, 403),
            ({"Content-Type": "text/plain"}, 415),
        ]:
            assert api.http.post(url, json=body, headers=headers).status_code == status, headers
        assert api.http.get(url, json=body).status_code == 405
        preflight = requests.options(url, headers={"Origin": "http://other.example"})
        assert not preflight.ok and "Access-Control-Allow-Origin" not in preflight.headers
    assert tarn.sql("SHOW TABLES") == []
    for own in [
        {"Origin": server.url},
        {"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"},
    ]:
        assert api.http.post(f"{server.url}/api/user", json={}, headers=own).ok


def test_every_call_keeps_to_the_grants(server, api, tarn):
    api.rows("CREATE NAMESPACE app")
    for name in ("app.read", "app.written", "app.hidden"):
        api.rows(f"CREATE TABLE {name} AS SELECT 1 AS n")
    server.add_user("ana", "SELECT ON app.read", "INSERT ON app.written")
    ana = Api(server.url, "ana")
    listed = ana.call("tables")["tables"]
    assert [(t["name"], t["select"]) for t in listed] == [("read", True), ("written", False)]
    summaries = ana.call("summaries", tables=api.call("tables")["tables"])
    assert [summary and summary["files"] for summary in summaries] == [None, "1", None]
    assert ana.rows("FROM app.read") == [["1"]]
    for sql in ("FROM app.hidden", "FROM system.mirrors", "DROP MIRROR m", "FROM '/dev/null.csv'"):
        assert ana.call("sql", sql=sql)["error"]["kind"] == "denied", sql

    def statuses():
        asked = (ana.send("jobs", table=table) for table in ("mirrors", "queues"))
        return [reply.status_code for reply in (ana.send("history"), *asked)]

    assert statuses() == [403, 403, 403]
    tarn.sql("GRANT SELECT ON system.mirrors TO ana")
    assert statuses() == [200, 200, 403]
    tarn.sql("REVOKE SELECT ON system.mirrors FROM ana")
    assert statuses() == [403, 403, 403]


def test_statements_are_logged_and_polling_is_not(api, tarn):
    api.rows("SELECT 42")
    for call in ("user", "tables", "history"):
        api.call(call)
    api.call("jobs", table="mirrors")
    assert tarn.tuples("SELECT query, user FROM system.query_log") == [("SELECT 42", "admin")]


def test_values_are_exact(api):
    values = ["9223372036854775807", "12345678901234567890.123456789", "'é\n\"\\'", "''", "NULL"]
    assert api.rows(f"SELECT {', '.join(values)}") == [[*values[:2], 'é\n"\\', "", None]]


def test_results_are_bounded_and_say_so(api):
    def sizes(sql, **options):
        results = api.call("sql", sql=sql, **options)["results"]
        return [(len(result["rows"]), result["truncated"]) for result in results]

    assert sizes("FROM range(1000); FROM range(1000000000000)") == [(1000, False), (1000, True)]
    assert sizes("FROM range(5)", max_rows=2) == [(2, True)]
    large = "SELECT repeat('x', 1000000) FROM range(10)"
    assert sizes(f"{large}; {large}") == [(10, False), (6, True)]


def test_a_script_stops_at_its_first_error(api):
    script = "CREATE TABLE t AS SELECT 1 AS n;\nSET index_granularity = 1;\nFROM nil;\nDROP TABLE t"
    reply = api.call("sql", sql=script)
    assert reply["results"] == [{"changed": 1}, {}]
    assert "index_granularity" in reply["notices"][0]
    assert "LINE 3" in reply["error"]["message"]
    assert api.rows("FROM t") == [["1"]]


def test_a_request_that_comes_twice_runs_once(api):
    api.call("sql", sql="CREATE TABLE t (n INT)")
    statuses = [api.send("sql", sql="INSERT INTO t VALUES (1)", run="a").status_code for _ in "12"]
    assert (statuses, api.rows("FROM t")) == ([200, 409], [["1"]])


def test_bad_requests(server, api):
    for call, body, status in [
        ("sql", {}, 400),
        ("sql", {"sql": 1}, 400),
        ("sql", {"sql": "SELECT 1", "max_rows": 50_001}, 400),
        ("sql", {"sql": "SELECT 1", "max_rows": "all"}, 400),
        ("sql", {"sql": "SELECT 1;" * 201}, 400),
        ("sql", {"sql": " " * (1 << 20)}, 413),
        ("sql", {"sql": "SELECT 1", "worksheet": None}, 410),
        ("jobs", {"table": "query_log"}, 400),
        ("summaries", {"tables": [{}] * 101}, 400),
        ("summaries", {"tables": "t"}, 400),
        ("login", {"user": "x" * 20_000}, 413),
        ("login", {"user": [], "password": {}}, 401),
        ("none", {}, 404),
    ]:
        assert api.send(call, **body).status_code == status, (call, status)
    headers = {"Content-Type": "application/json"}
    for text in ("", "[]", "{", '{"sql": ' + "[" * 100_000 + "]" * 100_000 + "}"):
        assert api.http.post(f"{server.url}/api/sql", text, headers=headers).status_code == 400
    assert api.call("summaries", tables=[1, {"space": "a", "name": "b"}]) == [None, None]


def test_a_worksheet_keeps_its_state_to_itself(server, api):
    api.rows("CREATE NAMESPACE app; CREATE TABLE app.t (n INT)")
    sheet = api.call("open")
    assert api.call("sql", sql="USE app; BEGIN", **sheet)["transaction"] == "open"
    api.rows("INSERT INTO t VALUES (1)", **sheet)
    assert (api.rows("FROM t", **sheet), api.rows("FROM app.t")) == ([["1"]], [])
    assert Api(server.url).send("sql", sql="COMMIT", **sheet).status_code == 410
    assert api.call("sql", sql="COMMIT", **sheet)["transaction"] == "none"
    api.rows("BEGIN; INSERT INTO t VALUES (2)", **sheet)
    api.call("close", **sheet)
    assert api.send("sql", sql="COMMIT", **sheet).status_code == 410
    assert api.rows("FROM app.t") == [["1"]]


def lowered_threads(server):
    pid, count = server.running.process.pid, 0
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(ProcessLookupError):  # It has just ended.
            count += os.getpriority(os.PRIO_PROCESS, int(thread)) > os.nice(0)
    return count


@pytest.mark.parametrize("ending", ["cancel", "logout", "password", "shutdown"])
def test_a_running_statement_can_be_ended(server, api, tarn, ending):
    sheet = api.call("open")
    tarn.sql("CREATE TABLE t (n INT)")
    before = lowered_threads(server)
    with ThreadPoolExecutor() as pool:
        script = f"BEGIN; INSERT INTO t VALUES (1); {ENDLESS}; COMMIT"
        running = pool.submit(api.call, "sql", sql=script, run="a", **sheet)
        wait_until(lambda: tarn.sql("FROM system.query_log WHERE query LIKE 'INS%'"), "it runs")
        wait_until(lambda: lowered_threads(server) > before, "a thread of lower priority")
        Api(server.url).call("cancel", run="a")
        api.call("cancel", run="b")
        assert api.send("sql", sql="SELECT 1", **sheet).status_code == 409
        {
            "cancel": lambda: api.call("cancel", run="a"),
            "logout": lambda: api.call("logout"),
            "password": lambda: tarn.sql("ALTER USER admin IDENTIFIED BY 'other'"),
            "shutdown": server.stop,
        }[ending]()
        assert running.result()["error"]["kind"] == "cancelled"
    assert tarn.sql("FROM t") == []
