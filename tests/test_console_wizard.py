"""From a database's address to a query, in Chromium."""

import re

from playwright.sync_api import expect

from harness.agent import Agent
from harness.postgres import PASSWORD, SUPERUSER
from harness.rows import quote_name, quote_text
from harness.server import ADMIN_PASSWORD
from harness.system import LOOPBACK

MARKUP = "<img src=x onerror=alert(1)>"
# It also has each sign that means something in SQL, a pattern or an address.
ODD_TABLE = MARKUP + "'\"`.*\\,$%/#?;--"
ODD_COLUMN = '<b>a"b</b>'
ODD_CELL = "<script>alert(2)</script>&amp;"


def describe(console, db, user=SUPERUSER, password=PASSWORD):
    fields = {"Host": LOOPBACK, "Port": str(db.server.port), "Database name": db.name}
    for label, value in (fields | {"User": user, "Password": password}).items():
        console.field(label).fill(value)
    console.click("Check the database")


def mirror_by_url(console, url, tables):
    console.visit("new")
    console.role("radio", "I have a URL").check()
    console.field("Database URL").fill(url)
    console.click("Check the database")
    console.click("Choose tables")
    console.click(f"Mirror {tables}")
    console.sees("Everything is copied")


def test_from_login_through_the_wizard_to_a_query(db, console, tarn):
    password = "p@ss:/'?#%\\ é"
    user = f"wizard_{db.name}"
    db.execute(
        f"CREATE ROLE {user} LOGIN PASSWORD {quote_text(password)}",
        f"GRANT ALL ON DATABASE {db.name} TO {user}",
        "CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(30,2))",
        "INSERT INTO orders VALUES (9007199254740993, 1234567890123456789.10)",
        "CREATE TABLE keyless (n int)",
        "CREATE TABLE unwanted (id int PRIMARY KEY)",
        *(f"ALTER TABLE {table} OWNER TO {user}" for table in ("orders", "keyless", "unwanted")),
    )
    console.log_in()
    console.click("Mirror a database")
    describe(console, db, user, "wrong")
    console.sees("password authentication failed")
    expect(console.role("button", "Choose tables")).to_be_disabled()

    console.click("Back")
    console.field("Password").fill(password)
    console.click("Check the database")
    console.sees(f'ALTER ROLE "{user}" WITH REPLICATION')
    expect(console.role("img", "Not met")).to_have_count(1)
    db.execute(f"ALTER ROLE {user} WITH REPLICATION")
    console.click("Check again")
    console.sees("The database is ready")

    console.click("Choose tables")
    console.sees("REPLICA IDENTITY FULL")
    expect(console.role("checkbox", "public.keyless")).to_be_disabled()
    db.execute("ALTER TABLE keyless REPLICA IDENTITY FULL")
    console.click("Check again")
    expect(console.role("checkbox", "public.keyless")).to_be_checked()
    console.role("checkbox", "public.unwanted").uncheck()
    console.field("Prefix for namespaces (optional)").fill("shop_")
    console.click("Mirror 2 tables")
    console.sees("Everything is copied")
    assert set(tarn.lake.tables()) == {"shop_public.orders", "shop_public.keyless"}

    console.click("Run a query")
    cells = console.role("group", "Rows").locator("tbody td")
    expect(cells).to_contain_text(["9007199254740993", "1234567890123456789.10"])
    db.execute("INSERT INTO orders VALUES (2, 0.50)")
    console.server.running.wait_until(
        lambda: tarn.value("SELECT count(*) = 2 FROM shop_public.orders"), "the new row"
    )
    console.run("SELECT sum(total) FROM shop_public.orders")
    console.expect_cells("1234567890123456789.60")
    assert "p%40ss" not in str(tarn.sql("FROM system.query_log"))


def test_the_wizard_through_a_new_agent(db, console, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (7)")
    console.log_in()
    console.click("Mirror a database")
    console.page.get_by_role("radio", name="Through an agent").check()
    console.click("New agent")
    console.field("Agent's name").fill("office")
    console.click("Create the agent")
    console.sees("Waiting for the agent to connect")
    command = console.page.get_by_text("TARN_AGENT_TOKEN=").inner_text()
    token, url = re.fullmatch(
        r"\w+=(\S+) tarn agent --server (\S+) --sources \S+", command
    ).groups()
    Agent(tarn, url, {"shop": db.url}, "office", token).start()
    console.sees("The agent has connected")
    console.click("Done")
    console.page.get_by_role("radio", name="shop").check()
    console.click("Check the database")
    console.click("Choose tables")
    console.click("Mirror 1 table")
    console.click("Run a query")
    expect(console.role("group", "Rows").locator("tbody td").first).to_have_text("7")
    assert tarn.tuples("SELECT name, agent FROM system.mirrors") == [("shop", "office")]
    assert not [request for request in console.requests if PASSWORD in (request.post_data or "")]

    console.click("Agents")
    expect(console.row("office")).to_contain_text("online")
    console.click("Drop office")
    console.click("Drop")
    expect(console.role("dialog").get_by_role("alert")).to_contain_text("shop")
    console.click("Cancel")
    console.click("Revoke office")
    console.click("Revoke")
    expect(console.row("office")).to_contain_text("revoked")
    console.click("New token for office")
    console.click("New token")
    expect(console.page.get_by_text("TARN_AGENT_TOKEN=")).not_to_contain_text(token)


def test_markup_is_text_and_odd_names_work_everywhere(db, console):
    schema, name = quote_name("<i>s.'"), quote_name(ODD_TABLE)
    db.execute(
        f"CREATE SCHEMA {schema}",
        f"CREATE TABLE {schema}.{name} ({quote_name(ODD_COLUMN)} text PRIMARY KEY)",
        f"INSERT INTO {schema}.{name} VALUES ({quote_text(ODD_CELL)})",
        "CREATE TABLE other (id int PRIMARY KEY)",
    )

    def shows(text):
        console.sees(text)
        expect(console.page.locator("main :is(img, b, i, script)")).to_have_count(0)

    console.log_in()
    console.click("Mirror a database")
    describe(console, db)
    console.click("Choose tables")
    shows(MARKUP)
    console.role("checkbox", "public.other").uncheck()
    console.field("Mirror's name").fill("<b>m\"'/")
    console.click("Mirror 1 table")
    shows("Everything is copied")
    console.click("Run a query")
    shows(ODD_CELL)
    expect(console.role("columnheader", ODD_COLUMN)).to_be_visible()

    console.click("Overview")
    console.click("<b>m\"'/")
    console.page.get_by_role("button", name=re.compile("^Pause .*img")).click()
    expect(console.row(MARKUP).first).to_contain_text("paused")
    shows(MARKUP)

    console.click("Tables")
    console.click(f"<i>s.'.{ODD_TABLE}")
    for tab, text in [
        ("Schema", ODD_COLUMN),
        ("Rows", ODD_CELL),
        ("Partitions", "The whole table"),
        ("Snapshots", "Rows written"),
        ("Health", "Nothing is due"),
    ]:
        console.click(tab)
        shows(text)
    console.click("Preview: Expire snapshots")
    shows("There is nothing for it to do")


def test_a_mirror_is_watched_paused_verified_and_dropped(db, console, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (0)")
    console.log_in()
    mirror_by_url(console, db.url, "1 table")
    db.execute("CREATE TABLE later AS SELECT 1 AS id", "ALTER TABLE later ADD PRIMARY KEY (id)")
    console.click("Go to the mirror")
    expect(console.row("public.later").first).to_contain_text("streaming")
    db.execute("INSERT INTO t SELECT generate_series(1, 999)")
    expect(console.row("public.t").first).to_contain_text("1,000")
    chart = console.page.get_by_role("img", name=re.compile("^Changes a second, at most (?!0$)"))
    expect(chart.locator("canvas")).to_be_visible()

    console.click("Verify")
    console.click("Compare")
    console.sees("Every table equals its source")
    console.click("Close")
    console.click(f"Pause {db.name}")
    console.click(f"Resume {db.name}")
    console.click("Resync public.t")
    console.click("Resync")
    sql = "SELECT sum(count) > 1 FROM system.mirror_events WHERE kind = 'copy' AND table_name = "
    console.server.running.wait_until(lambda: tarn.value(f"{sql}'public.t'"), "a second copy")

    console.click(f"Drop {db.name}")
    console.click("Cancel")
    assert db.slots()
    console.click(f"Drop {db.name}")
    console.click("Drop")
    console.sees("No database is mirrored yet")
    assert not db.slots()


def test_tables_are_judged_under_the_name_that_is_chosen(db, console, tarn):
    db.execute(*(f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in "tu"))
    tarn.sql(f"CREATE MIRROR old FROM '{db.url}'")
    console.server.running.wait_until(lambda: len(tarn.lake.tables()) == 2, "the first mirror")
    console.log_in()
    console.visit("new")
    describe(console, db)
    console.click("Choose tables")
    console.sees("written by mirror old")
    console.field("Mirror's name").fill("old")
    console.sees("there is already a mirror named old")
    expect(console.role("button", "Mirror 2 tables")).to_be_disabled()

    console.role("checkbox", "public.u").uncheck()
    tarn.sql("DROP MIRROR old")
    console.click("Back")
    console.click("Check again")
    console.click("Choose tables")
    console.click("Mirror 1 table")
    console.sees("Everything is copied")
    assert tarn.tuples("SELECT mirror, table_name FROM system.mirror_tables") == [
        ("old", "public.t")
    ]


def test_a_forced_drop_shows_what_it_leaves_behind(db, console, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    agent = Agent(tarn, console.server.url, {"db": db.url})
    agent.connect()
    tarn.sql("CREATE MIRROR m FROM AGENT site SOURCE db")
    agent.running.wait_until(tarn.lake.tables, "the copy")
    agent.running.stop()
    console.log_in()
    console.click("m")
    console.click("Drop m")
    console.page.get_by_role("checkbox", name="Even if the source cannot be reached").check()
    console.click("Drop")
    console.sees(db.slots()[0])


def test_a_second_mirror_of_the_same_names_takes_a_prefix(my, console, tarn):
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (7)")
    tarn.sql(f"CREATE NAMESPACE {my.db.name}; CREATE TABLE {my.db.name}.t (n INT)")
    console.log_in()
    console.visit("new")
    console.role("radio", "I have a URL").check()
    console.field("Database URL").fill("nonsense")
    console.click("Check the database")
    expect(console.role("alert")).to_contain_text("postgres://")
    console.click("Back")
    console.field("Database URL").fill(my.db.url)
    console.click("Check the database")
    console.click("Choose tables")
    console.sees("the lake already has a table of this name")
    console.field("Prefix for namespaces (optional)").fill("my_")
    console.click("Mirror 1 table")
    console.sees("Everything is copied")
    assert tarn.value(f"SELECT id FROM my_{my.db.name}.t") == 7


def test_the_wizard_by_keyboard_alone(db, console):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (7)")
    keyboard = console.page.keyboard

    def press(role, name):
        console.tab_to(console.role(role, name))
        expect(console.role(role, name)).to_be_enabled()
        keyboard.press("Enter")

    console.page.goto(console.server.url)
    expect(console.field("User")).to_be_focused()
    keyboard.type("admin")
    keyboard.press("Tab")
    keyboard.type(f"{ADMIN_PASSWORD}\n")
    expect(console.role("heading", "Overview")).to_be_focused()
    press("link", "Mirror a database")
    console.tab_to(console.role("radio", "PostgreSQL"))
    keyboard.press("ArrowRight")
    keyboard.press("ArrowRight")
    console.tab_to(console.field("Database URL"))
    keyboard.type(f"{db.url}\n")
    expect(console.role("heading", "Is the database ready?")).to_be_focused()
    press("button", "Choose tables")
    console.tab_to(console.role("checkbox", "public.t"))
    keyboard.press("Space")
    expect(console.role("button", "Mirror 0 tables")).to_be_disabled()
    keyboard.press("Space")
    press("button", "Mirror 1 table")
    press("button", "Run a query")
    expect(console.role("group", "Rows").locator("tbody td").first).to_have_text("7")

    console.tab_to(console.role("textbox", "SQL"))
    keyboard.type(" SELECT id * 6 FROM public.t ")
    keyboard.press("Control+Enter")
    console.expect_cells("42")
    keyboard.press("Tab")
    expect(console.role("button", "Run")).to_be_focused()

    press("link", "Overview")
    press("link", db.name)
    press("button", f"Drop {db.name}")
    console.tab_to(console.role("button", "Cancel"))
    keyboard.press("Escape")
    expect(console.role("dialog")).to_have_count(0)
    expect(console.role("button", f"Drop {db.name}")).to_be_focused()
    press("button", "Verify")
    press("button", "Close")
    expect(console.role("button", "Verify")).to_be_focused()
    press("button", "Log out")
    expect(console.field("User")).to_be_focused()
