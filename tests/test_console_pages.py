"""The console's other pages, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from harness.console import Api
from harness.server import password_of
from harness.system import LOOPBACK

MAX_ELEMENTS = 1500


def test_empty_states(console):
    console.log_in()
    console.sees("No database is mirrored yet")
    for path, text in {
        "tables": "The lake has no tables yet",
        "sql": "Results show here",
        "queues": "There are no queues yet",
        "dynamic": "There are no dynamic tables yet",
        "agents": "There are no agents yet",
        "mirrors/none": "There is no such mirror",
        "tables/no/such": "There is no such table",
        "%zz": "There is no such page",
    }.items():
        console.visit(path)
        console.sees(text)
        expect(console.role("alert")).to_have_count(0)


def test_loading_and_error_states(console, tarn):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS n")
    console.page.goto(console.server.url)
    console.field("User").fill("admin")
    console.field("Password").fill("wrong")
    console.click("Log in")
    expect(console.role("alert")).to_contain_text("password authentication failed")
    console.log_in()

    console.visit("agents")
    console.sees("There are no agents yet")
    held = []
    console.page.route("**/api/tables", lambda route: held.append(route))  # noqa: PLW0108
    console.visit("tables")
    expect(console.role("status")).to_have_text("Loading…")
    console.wait_until(lambda: held, "the request")
    held.pop().abort()
    expect(console.role("alert")).to_contain_text("The server did not answer")
    console.page.unroute("**/api/tables")
    console.click("Try again")
    console.click("default.t")
    console.sees("INTEGER")

    (file,) = tarn.lake.folder.rglob("*.parquet")
    file.unlink()
    console.click("Rows")
    expect(console.role("alert")).to_contain_text(file.name)

    console.visit("queues")
    console.sees("There are no queues yet")
    console.server.stop()
    expect(console.role("alert")).to_contain_text("What is shown may be out of date")
    console.server.start()
    console.sees("Your login has ended")


def test_a_user_is_offered_only_what_is_granted(console, tarn):
    tables = "; ".join(f"CREATE TABLE app.{t} AS SELECT 1 AS n" for t in ("read", "fed", "hidden"))
    tarn.sql(f"CREATE NAMESPACE app; {tables}")
    console.server.add_user("ana", "SELECT ON app.read", "INSERT ON app.fed")
    denials = []
    console.page.on("response", lambda reply: reply.ok or denials.append(reply.url))
    console.log_in("ana")
    pages = console.role("navigation", "Pages").get_by_role("link")
    expect(pages).to_have_text(["Overview", "Tables", "Worksheet"])
    console.visit("tables")
    expect(console.page.locator("tbody a")).to_have_text(["app.fed", "app.read"])
    for path, text in {
        "": "Query the lake",
        "tables/app/read/snapshots": "1 snapshot",
        "tables/app/read/health": 'GRANT ALTER ON "app"."read" TO "ana"',
        "tables/app/fed": "INTEGER",
        "tables/app/fed/rows": 'GRANT SELECT ON "app"."fed" TO "ana"',
        "tables/app/hidden": "There is no such table, or you have no grant on it",
        "queues": "GRANT SELECT ON system.queues",
        "agents": "GRANT SELECT ON system.agents",
        "mirrors/m": "GRANT SELECT ON system.mirrors",
        "new": "Only an admin can add a mirror",
    }.items():
        console.visit(path)
        console.sees(text)
        expect(console.role("alert")).to_have_count(0)
    assert denials == []

    console.visit("sql")
    console.run("FROM app.read")
    console.expect_cells("1")
    tarn.sql("REVOKE SELECT ON app.read FROM ana; GRANT SELECT ON system.queues TO ana")
    console.click("Run")
    expect(console.role("alert")).to_contain_text("GRANT SELECT ON app.read")
    console.page.reload()
    expect(pages).to_have_text(["Overview", "Tables", "Worksheet", "Queues"])


@pytest.fixture
def other_site(tmp_path):
    """Another port of the same host, which the browser takes for the same site."""
    (tmp_path / "index.html").write_text("<form method=post enctype=text/plain><input></form>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def test_a_page_of_another_origin_can_do_nothing(console, other_site, tarn):
    console.log_in()
    assert console.page.evaluate("document.cookie") == ""
    key = console.page.evaluate("localStorage['tarn.key']")
    other = console.context.new_page()
    other.goto(other_site)
    assert other.evaluate("localStorage.length") == 0

    url = f"{console.server.url}/api/sql"
    send = """([url, init]) => fetch(url, {method: "POST", credentials: "include", ...init,
        body: JSON.stringify({sql: "CREATE TABLE t (n INT)"})}).then(r => r.type, e => e.name)"""
    with_key = {"headers": {"Content-Type": "application/json", "X-Tarn-Console": key}}
    assert other.evaluate(send, [url, with_key]) == "TypeError"
    assert other.evaluate(send, [url, with_key | {"mode": "no-cors"}]) == "opaque"

    with other.expect_event("console", lambda message: "frame-ancestors" in message.text):
        other.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))",
            console.server.url,
        )
    with other.expect_response(url) as posted:
        other.evaluate(
            """action => {
              const json = {name: '{"sql": "CREATE TABLE t (n INT) --', value: '"}'};
              Object.assign(document.forms[0][0], json);
              Object.assign(document.forms[0], {action}).submit();
            }""",
            url,
        )
    assert posted.value.status == 403
    assert tarn.sql("SHOW TABLES") == []
    assert console.page.evaluate(send, [url, with_key]) == "basic"
    assert tarn.sql("SHOW TABLES") == [{"name": "t"}]


def test_the_worksheet(console, tarn):
    tarn.sql("CREATE TABLE logs (n INT)")
    console.log_in()
    console.click("Worksheet")
    console.run("SELECT 'a;b';\nSELECT NULL, 'NULL', repeat('x', 200) || 'end';\nSELECT nil")
    expect(console.role("alert")).to_contain_text("LINE 3")
    expect(console.page.locator("td .null")).to_have_count(1)
    console.click("Show the whole value")
    expect(console.role("dialog")).to_contain_text("x" * 200 + "end")
    console.click("Close")
    console.field("Statement").select_option(index=0)
    console.expect_cells("a;b")
    console.page.get_by_text("SELECT NULL").click()
    console.click("Run")
    expect(console.role("alert")).to_have_count(0)
    expect(console.role("status")).to_have_text("1 row")
    expect(console.page.locator("td .null")).to_have_count(1)

    console.run("FROM range(5000)")
    console.sees("Only the first 1,000 rows")
    console.run("SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9")
    console.sees("Running…")
    console.click("Cancel")
    console.sees("cancelled")

    console.run("BEGIN; INSERT INTO logs VALUES (1)")
    console.sees("A transaction is open")
    console.click("Tables")
    console.click("Worksheet")
    assert tarn.sql("FROM logs") == []
    console.click("Commit")
    expect(console.role("button", "Commit")).to_have_count(0)
    assert tarn.sql("FROM logs") == [{"n": 1}]

    console.role("textbox", "SQL").fill("")
    console.page.keyboard.type('FROM "default".l')
    expect(console.role("option", "logs")).to_be_visible()

    elsewhere = Api(console.server.url)
    for _ in range(8):
        elsewhere.call("open")
    console.run("INSERT INTO logs VALUES (2)")
    expect(console.role("alert")).to_contain_text("nothing was run")
    console.click("Run")
    console.sees("1 row changed")
    assert tarn.value("SELECT sum(n) FROM logs") == 3

    console.click("Log out")
    expect(console.field("User")).to_be_visible()
    console.log_in()
    console.click("Worksheet")
    expect(console.role("textbox", "SQL")).not_to_contain_text("INSERT")


def test_the_keyboard_runs_nothing_while_a_statement_runs(console):
    console.log_in()
    console.click("Worksheet")
    console.run("SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9")
    console.sees("Running…")
    console.write("SELECT 42")
    console.page.keyboard.press("Control+Enter")
    console.sees("That was not run, because an earlier statement is still running.")
    console.click("Cancel")
    console.sees("cancelled")
    assert not [call for call in console.calls("sql") if "42" in call["sql"]]

    console.role("textbox", "SQL").press("Control+Enter")
    console.expect_cells("42")


def test_a_statement_cancelled_while_its_worksheet_opens_is_never_sent(console):
    console.log_in()
    console.click("Worksheet")
    held = []
    console.page.route("**/api/open", lambda route: held.append(route))  # noqa: PLW0108
    console.run("SELECT 42")
    console.click("Cancel")
    console.wait_until(lambda: held, "the request")
    held.pop().continue_()
    expect(console.role("alert")).to_have_text("The statement was cancelled before it started.")
    assert console.calls("sql") == []
    console.click("Run")
    console.expect_cells("42")


def test_logging_out_drops_the_draft_though_its_reply_never_comes(console):
    console.log_in()
    console.click("Worksheet")
    console.run("SELECT 'my draft'")
    console.expect_cells("my draft")
    console.page.route("**/api/logout", lambda route: route.abort())
    console.click("Log out")
    console.sees("did not answer")
    assert console.page.evaluate("Object.keys(sessionStorage)") == []


def test_the_cursor_never_means_the_statement_above_it(console):
    console.log_in()
    console.click("Worksheet")
    console.run("SELECT 'first';\n\n-- why\n  SELECT 'second';\nSELECT 'third'")
    console.expect_cells("third")
    console.page.get_by_text("-- why").click()
    console.click("Run")
    console.expect_cells("second")


def test_a_draft_with_a_password_does_not_outlast_a_lapsed_login(console, tarn):
    console.log_in()
    console.click("Worksheet")
    console.run(f"ALTER USER admin IDENTIFIED BY '{password_of('admin')}'")
    console.server.running.wait_until(
        lambda: tarn.sql("FROM system.query_log WHERE query LIKE 'ALTER USER%'"), "the change"
    )
    console.visit("tables")
    expect(console.field("Password")).to_be_visible()
    assert console.page.evaluate("sessionStorage.length") == 0


def test_a_table_its_history_and_its_maintenance(console, tarn):
    inserts = "; ".join(f"INSERT INTO t VALUES ({n}, DATE '2026-01-02')" for n in range(6))
    tarn.sql(
        "CREATE TABLE t (n INT NOT NULL COMMENT 'how many', d DATE) PARTITIONED BY (month(d)); "
        f"{inserts}; ALTER TABLE t CREATE TAG audit; CREATE VIEW v AS SELECT sum(n) AS s FROM t"
    )
    console.log_in()
    console.visit("tables/default/v/rows")
    console.sees("CREATE VIEW")
    assert not [call for call in console.calls("sql") if "SELECT" in call["sql"]]  # By a mere link.
    console.click("Query")
    console.expect_cells("15")
    console.visit("tables/default/t")
    expect(console.row("INTEGER")).to_contain_text("how many")
    console.click("Partitions")
    console.sees("Partitioned by month")
    expect(console.row("d_month").get_by_role("cell")).to_contain_text(["6", "0", "6"])

    console.click("Health")
    console.click("Preview: Compact data files")
    expect(console.role("dialog").get_by_role("definition")).to_contain_text(["6", "1"])
    assert tarn.value("SELECT count(*) FROM t.files") == 6
    console.click("Run it")
    console.sees("Done.")
    assert tarn.value("SELECT count(*) FROM t.files") == 1
    console.click("Close")
    expect(console.role("table", "steps")).to_contain_text("Rewrite data files")

    console.click("Snapshots")
    expect(console.page.locator(".timeline [title]")).to_have_count(7)
    expect(console.row("replace")).to_contain_text("main")
    expect(console.row("audit")).to_contain_text("append")
    console.role("row").last.get_by_role("button").click()
    console.expect_cells("0", "2026-01-02")


def test_queues_and_dynamic_tables(console, tarn, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    (inbox / "good.jsonl").write_text('{"n": 1}\n')
    (inbox / "bad.jsonl").write_text("{\n")
    tarn.sql(
        f"CREATE TABLE q (n Int32) ENGINE = FileQueue('{inbox}/*.jsonl') "
        "SETTINGS loading_retries = 0;"
        "CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW mv TO t AS FROM q;"
        "CREATE DYNAMIC TABLE d TARGET_LAG = '1 hour' AS SELECT count(*) AS c FROM t"
    )
    console.log_in()
    console.click("Queues")
    expect(console.row("default.q").get_by_role("cell")).to_contain_text(["running", "1", "1", "1"])
    console.click("Recent files of default.q")
    expect(console.role("dialog").get_by_role("row", name="bad.jsonl")).to_contain_text("failed")
    console.click("Close")
    console.click("Retry the failed files of default.q")
    sql = "SELECT count(*) = 2 FROM system.s3queue_log WHERE status = 'Failed'"
    console.server.running.wait_until(lambda: tarn.value(sql), "a second attempt")

    console.click("Dynamic tables")
    console.click("Suspend default.d")
    expect(console.row("default.d")).to_contain_text("suspended")
    tarn.sql("INSERT INTO t VALUES (2)")
    console.click("Refresh default.d")
    console.sees("Refreshed default.d")
    assert tarn.value("FROM d") == 2


def test_a_hidden_tab_asks_for_nothing(console):
    console.page.clock.install()
    console.log_in()
    console.click("Queues")
    console.sees("There are no queues yet")

    def set_hidden(value):
        console.page.evaluate(
            """value => {
              Object.defineProperty(document, "hidden", {value, configurable: true});
              document.dispatchEvent(new Event("visibilitychange"));
            }""",
            value,
        )

    def polls_five_seconds_on():
        console.page.clock.run_for(5000)
        console.page.wait_for_timeout(20)
        return len(console.calls("jobs"))

    set_hidden(True)
    before = len(console.calls("jobs"))
    after = max(polls_five_seconds_on() for _ in range(12))
    assert after - before <= 1  # One may have been on its way.

    set_hidden(False)
    console.wait_until(lambda: polls_five_seconds_on() - after > 1, "two more polls")


def test_the_work_does_not_grow_with_a_thousand_tables(db, console, tarn):
    names = [f"t{n:04}" for n in range(1000)]
    tarn.run("sql", stdin=";".join(f"CREATE TABLE {name} (n INT)" for name in names))
    db.execute(";".join(f"CREATE TABLE {name} (n int PRIMARY KEY)" for name in names))

    def is_small():
        return console.page.locator("*").count() < MAX_ELEMENTS

    console.log_in()
    console.visit("tables")
    console.sees("1–50 of 1,000")
    console.click("Next")
    console.sees("default.t0050")
    assert is_small()
    console.field("Search tables").fill("t0999")
    expect(console.page.locator("tbody a")).to_have_text(["default.t0999"])
    assert console.calls("sql") == []
    console.wait_until(lambda: "t0999" in str(console.calls("summaries")), "its summary")
    assert 0 < sum(len(call["tables"]) for call in console.calls("summaries")) <= 3 * 50

    console.visit("new")
    console.role("radio", "I have a URL").check()
    console.field("Database URL").fill(db.url)
    console.click("Check the database")
    console.click("Choose tables")
    expect(console.role("button", "Mirror 1,000 tables")).to_be_enabled()
    assert is_small()
    console.click("Choose none")
    console.field("Search tables").fill("t099")
    console.click("Choose these")
    console.click("Mirror 10 tables")
    console.sees("Everything is copied")
    assert len(console.calls("sql")) == 2
