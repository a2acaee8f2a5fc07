"""`tarn sql`: its input, its output and its shell."""

import os
import select
import signal
import socket
import subprocess
import termios
import time

import pyarrow as pa
import pytest

from harness.readers import pyiceberg_catalog
from harness.system import LOOPBACK, wait_until

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"


def printed(tarn, form, statement):
    command = tarn.command("sql", "--format", form, "-c", statement)
    return subprocess.check_output(command, env=tarn.full_environment()).decode()


def test_csv_tells_null_from_empty_and_quotes_what_it_must(tarn):
    statement = r"""SELECT NULL AS "a,b", '' AS e, 'say "hi"' AS q, E'x\r\ny' AS l, [1, 2] AS n"""
    assert printed(tarn, "csv", statement) == '"a,b",e,q,l,n\n,"","say ""hi""","x\r\ny","[1, 2]"\n'
    assert printed(tarn, "csv", "SELECT 1 AS a WHERE false") == "a\n"


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("170141183460469231731687303715884105727", "170141183460469231731687303715884105727"),
        ("12345678901234567890.123456789", "12345678901234567890.123456789"),
        ("[-0.5::DECIMAL(2, 2), NULL]", "[-0.50,null]"),
        (
            "['nan', '-nan', 'inf', '-inf', '1e300']::DOUBLE[]",
            '["NaN","NaN","Infinity","-Infinity",1e+300]',
        ),
        ("""'é"\\' || chr(10) || chr(0)""", r'"é\"\\\n\u0000"'),
        ("{'a': [{'b': MAP {1: true}}], 'n': NULL}", '{"a":[{"b":{"1":true}}],"n":null}'),
        ("(1, [2, 3]::INT[2])", "[1,[2,3]]"),
        ("""'{"a":\n1}'::JSON""", '{"a": 1}'),
        ("'[NaN]'::JSON", '"[NaN]"'),
        ("TIMESTAMPTZ '2026-01-02 03:04:05+01'", '"2026-01-02 02:04:05+00"'),
    ],
)
def test_json_lines_are_exact_and_valid(tarn, expression, text):
    tarn.environment["TZ"] = "Asia/Tokyo"
    assert printed(tarn, "jsonl", f"SELECT {expression} AS v") == f'{{"v":{text}}}\n'


def test_json_lines_keep_columns_of_one_name(tarn):
    assert tarn.sql("SELECT 1 AS a, 2 AS a") == [{"a": 1, "a_1": 2}]


def test_tables_align_wide_letters_and_show_control_characters(tarn):
    statement = "FROM (VALUES ('日本', 1), (chr(27) || chr(10), NULL)) v(s, n)"
    assert printed(tarn, "table", statement).split("\n") == [
        " s      │    n",
        "────────┼──────",
        " 日本   │    1",
        " \\x1B\\n │ NULL",
        "(2 rows)",
        "",
    ]
    assert printed(tarn, "table", "FROM range(2500)").endswith(" 2499\n(2,500 rows)\n")


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_a_statement_with_no_result_prints_nothing(tarn, form):
    statements = "CREATE TEMP TABLE t AS SELECT 1; INSERT INTO t VALUES (2); SET threads = 1;;"
    assert printed(tarn, form, statements) == ""


def test_a_script_stops_at_its_first_error_and_points_at_it(tarn):
    script = "SELECT 1 AS a;\n-- note\nSELECT 'é' AS `x\"`,\n  2 AS `y\"`, `nope`;\nSELECT 3"
    result = tarn.run("sql", "--format", "csv", stdin=script, status=1)
    assert result.stdout == "a\n1\n"
    assert result.stderr.endswith('LINE 4:   2 AS `y"`, `nope`\n' + " " * 21 + "^\n")
    result = tarn.run("sql", "-c", "SELECT 'ééé' FROM FROM", status=1)
    assert result.stderr.endswith("FROM FROM\n" + " " * 26 + "^\n")


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE MIROR shop FROM 'postgres://app_user:Zx9HUSHq81LmnOp0Qr2StUvWxYz0123456789@db/x'",
        f"SELECT 'postgres://app_user:{'HUSH' * 30}@db/x' FROM FROM",
        "CREATE SECRET s (TYPE s3, KEY_ID 'k', SECRET 'HUSH' REGION 'r')",
        "CREATE SECRET s (TYPE s3, KEY_ID 'k' 'l', SESSION_TOKEN $$HUSH$$)",
        "CREATE SECRET s (TYPE s3, SECRET 'HUSH HUSH",
        "DROP TABLE password 'HUSH'",
        "SET s3_secret_access_key = 'HUSH' oops oops",
        "ATACH 'host=db password = ''HUSH HUSH'' port=1'",
    ],
)
def test_an_error_shows_no_secret(tarn, statement):
    error = tarn.run("sql", "-c", statement, status=1).stderr
    assert "***" in error
    assert "HUSH" not in error


def test_an_error_points_past_a_masked_password(tarn):
    error = tarn.run("sql", "-c", "SELECT 'x://u:a-long-password@h', nope", status=1).stderr
    excerpt, pointer = error.splitlines()[-2:]
    assert excerpt[pointer.index("^") :] == "nope"


def test_a_windows_file_reads_like_a_clean_one(tarn, tmp_path):
    path = tmp_path / "script.sql"
    path.write_bytes(b"\xef\xbb\xbfSELECT 'a\r\nb' AS v; -- x\r\nSELECT 2 AS v\r\n")
    assert tarn.run("sql", "--format", "jsonl", "-f", path).stdout == '{"v":"a\\nb"}\n{"v":2}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "script.sql"),
        ("SELECT 1".encode("utf-16"), "is UTF-16"),
        (b"SELECT 1\0 WHERE false", "NUL byte"),
        (b"SELECT '\xe9'", "not valid UTF-8"),
        (b"SELECT 1 /* ; SELECT 2", "unterminated"),
        (b"SELECT " + b"(" * 100_000, "nested more than"),
    ],
    ids=["missing", "utf-16", "nul", "latin-1", "open comment", "nesting"],
)
def test_a_bad_file_is_refused(tarn, tmp_path, content, message):
    if content:
        (tmp_path / "script.sql").write_bytes(content)
    result = tarn.run("sql", "-f", tmp_path / "script.sql", status=1)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_rows_stream_and_a_closed_pipe_ends_the_run_quietly(tarn, form):
    command = tarn.command("sql", "--format", form, "-c", "FROM range(1000000000000)")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=tarn.full_environment(), **pipes) as process:
        assert b"9999" in process.stdout.read(1 << 20)
        process.stdout.close()
        assert process.wait(30) == 1
        assert process.stderr.read() == b""


def test_a_full_disk_is_an_error(tarn):
    tarn.launcher = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    assert "standard output" in tarn.run("sql", "-c", "SELECT 1", status=1).stderr


def test_a_large_sort_spills_and_leaves_nothing(tarn, lake):
    abandoned = lake.folder / "cache" / "spill" / "of-a-dead-process"
    abandoned.mkdir(parents=True)
    statement = """CREATE TEMP TABLE t AS SELECT repeat('x', 200) || range AS s FROM range(1500000)
                   ORDER BY hash(range); SELECT DISTINCT path FROM duckdb_temporary_files()"""
    result = tarn.run("--memory", "256MB", "sql", "--format", "csv", "-c", statement)
    assert str(abandoned.parent) in result.stdout
    assert list(abandoned.parent.iterdir()) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_script(tarn, how):
    running = tarn.start("sql", "-c", f"SELECT 'begun'; {ENDLESS}; SELECT 'too far'")
    running.wait_until(lambda: "begun" in running.output, "the first result")
    assert running.stop(how) == 1
    assert "cancelled" in running.output
    assert "too far" not in running.output


class Terminal:
    """`tarn sql` on a pseudo-terminal of its own."""

    def __init__(self, tarn):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 200))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *tarn.command("sql", "--format", "csv")],
            env=tarn.full_environment({"TERM": "xterm", "LC_ALL": "C"}),
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self._unread = b""

    def type(self, keys, *expected):
        """Types, then waits for each of `expected` in turn."""
        os.write(self._master, keys.encode())
        deadline = time.monotonic() + 30
        for text in expected:
            while text.encode() not in self._unread:
                assert time.monotonic() < deadline, (text, self._unread[-2000:])
                if select.select([self._master], [], [], 1)[0]:
                    self._unread += os.read(self._master, 4096)
            self._unread = self._unread.partition(text.encode())[2]

    def prompt(self, keys, *expected, prompt="tarn> "):
        """Also waits until the next line is being read."""
        self.type(keys, *expected, prompt)
        wait_until(lambda: not termios.tcgetattr(self._master)[3] & termios.ICANON, "raw mode")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
def open_shell(tarn, tmp_path):
    tarn.environment["HOME"] = str(tmp_path)
    opened = []

    def start():
        opened.append(Terminal(tarn))
        opened[-1].prompt("")
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


def test_the_shell_takes_many_lines_survives_errors_and_remembers(open_shell, tmp_path):
    history = tmp_path / ".tarn_history"
    history.touch(0o644)
    shell = open_shell()
    shell.prompt("SELECT nope;\n", "error: ")
    shell.prompt("SELECT upper('é;\n", prompt=" ...> ")
    shell.prompt("ü') AS v;\n", 'v\r\n"É;\r\nÜ"')
    shell.type("\x04")
    assert shell.process.wait(30) == 0
    assert history.stat().st_mode & 0o777 == 0o600

    shell = open_shell()
    shell.prompt("\x1b[A\n", 'v\r\n"É;\r\nÜ"')
    shell.type("exit\n")
    assert shell.process.wait(30) == 0


def test_the_shell_completes_keywords_tables_and_columns(open_shell, lake):
    catalog = pyiceberg_catalog(lake)
    catalog.create_namespace("warehouse")
    rows = pa.table({"quantity": [41], "unit price": [2]})
    catalog.create_table("warehouse.orders", rows.schema).append(rows)
    shell = open_shell()
    shell.prompt('SELEC\t quant\t * "unit\t AS v FROM wareh\tor\t;\n', "v\r\n82\r\n")
    shell.prompt("CREATE NAMESPACE outlet; CREATE VIEW outlet.cheapest AS SELECT 7 AS v;\n")
    shell.prompt("SHOW TBLP\t warehouse.orders;\n", "format-version,2")
    shell.prompt("FROM outl\tchea\t;\n", "v\r\n7\r\n")
    shell.type("FROM system.mirror\t", "mirror_events  mirror_tables  mirrors")


def test_the_shells_history_holds_no_key(open_shell, tmp_path):
    open_shell().prompt("CREATE NAMED COLLECTION c AS secret_access_key = 'hush';\n")
    history = (tmp_path / ".tarn_history").read_text()
    assert "COLLECTION" in history
    assert "hush" not in history


def test_a_failed_transaction_commits_nothing(open_shell):
    shell = open_shell()
    shell.prompt("CREATE TABLE t (id INT NOT NULL); BEGIN; INSERT INTO t VALUES (1);\n")
    shell.prompt("ALTER TABLE t DROP COLUMN absent;\n", "absent", "absent")
    shell.prompt("SELECT count(*) AS n FROM t;\n", "n\r\n1\r\n")
    shell.prompt(
        "CREATE TABLE u AS SELECT error('x' || id) FROM t SETTINGS max_threads = 9;\n", "x1"
    )
    shell.prompt("CREATE TABLE w (id INT);\n", "run ROLLBACK")
    shell.prompt("COMMIT;\n", "nothing was committed")
    counts = "(SELECT count(*) FROM t) n, count(*) m, current_setting('threads') = 9 o"
    shell.prompt(f"SELECT {counts} FROM duckdb_tables();\n", "0,1,false")
    shell.prompt("BEGIN; INSERT INTO t VALUES (2);\n")
    shell.type("exit\n", "were not committed")


def test_ctrl_c_cancels_the_line_or_the_query(open_shell):
    shell = open_shell()
    shell.prompt("CREATE TEMP TABLE t AS SELECT range AS n FROM range(100000);\n")
    shell.prompt("SELECT 'abandoned\n", prompt=" ...> ")
    shell.prompt("\x03")
    shell.type("SELECT max(hash(a.n, b.n, c.n)) FROM t a, t b, t c;\n", ".]", "%")
    shell.prompt("\x03", "cancelled")
    shell.prompt("SELECT max(n) AS v FROM t;\n", "v\r\n99999\r\n")
    shell.process.terminate()
    assert shell.process.wait(30) == 0


def test_ctrl_c_cancels_a_wait_for_a_silent_store_and_the_next_request_waits_again(
    tarn, open_shell
):
    with socket.create_server((LOOPBACK, 0)) as store:
        store.settimeout(30)
        tarn.environment["AWS_ENDPOINT_URL"] = f"http://{LOOPBACK}:{store.getsockname()[1]}"
        shell = open_shell()
        shell.type("FROM 's3://bucket/a.parquet';\n")
        with store.accept()[0]:
            shell.prompt("\x03", "error: ")
        shell.type("FROM 's3://bucket/b.parquet';\n")
        store.accept()[0].close()
        with store.accept()[0] as retry:
            assert b"b.parquet" in retry.recv(4096)
