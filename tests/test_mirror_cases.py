"""Small inputs that broke other replicators. data/postgres_cases.json says how."""

import json
import re
from datetime import datetime
from decimal import Decimal
from math import inf
from pathlib import Path

import pytest

from harness.faults import fault_at
from harness.rows import NAN, sorted_rows

pytestmark = pytest.mark.versions

CASES = {
    c["id"]: c for c in json.loads((Path(__file__).parent / "data/postgres_cases.json").read_text())
}
FIRST, LAST = datetime.min, datetime.max

EXPECTED = {
    "pg01": {"pg01_notes": [(1, 1, "a" * 9000), (3, 1, None), (20, 0, "b" * 9000)]},
    "pg04": {"pg04_tally": [(5, "m"), (5, "m"), (7, "k"), (7, "k"), (8, None), (9, None)]},
    "pg06": {"pg06_bulk": [*((i, "k" * 200) for i in range(1, 1001)), (3000, "tail")]},
    "pg08": {"pg08_base": [(1, "base")], "pg08_kid": [(1, "kid2")]},
    "pg09": {"pg09_plans": [(1, 5), (2, 5), (3, 6), (4, None)]},
    "pg12": {
        "pg12_reads": [
            *((i, NAN, None, None) for i in (1, 11)),
            *((i, inf, None, Decimal("1.25")) for i in (2, 12)),
            (13, -inf, None, None),
        ]
    },
    "pg13": {
        "pg13_spans": [(1, LAST), (2, FIRST), (3, datetime(2030, 1, 1)), (11, LAST), (12, FIRST)]
    },
    "pg15": {"pg15_ranks": [(2, "a"), (4, "c")]},
}
ALTERS_VALUES = {"pg12", "pg13"}


@pytest.fixture
def play(postgres, db, follow):
    def spell(statement):
        if postgres.major_version >= 14:  # Only then can a numeric be infinite.
            return statement
        return re.sub(r"('-?Infinity'),'-?Infinity'", r"\1,'NaN'", statement)

    def run(case, status=0):
        db.execute(*map(spell, CASES[case]["setup"]))
        return follow(*map(spell, CASES[case]["changes"]), status=status)

    return run


def test_every_case_has_a_test():
    named = {name.split("_")[1] for name in globals() if name.startswith("test_pg")}
    assert CASES.keys() <= EXPECTED.keys() | named


@pytest.mark.parametrize("case", EXPECTED)
def test_case_gives_the_expected_rows(case, play, mirror):
    play(case)
    for table, rows in EXPECTED[case].items():
        assert mirror.rows(f"public.{table}") == sorted_rows(rows)
    assert set(mirror.copies().values()) == {1}
    assert bool(mirror.events("altered_value")) == (case in ALTERS_VALUES)


def test_pg11_a_generated_column_is_right_or_left_out_with_a_notice(
    play, postgres, db, tarn, mirror
):
    if postgres.major_version < 12:
        pytest.skip("generated columns came with PostgreSQL 12")
    play("pg11")
    if postgres.major_version >= 18:
        expected = [(1, 4, 16, "a"), (2, 3, 9, "b"), (3, 5, 25, "c")]
    else:
        expected = [(1, 4, "a"), (2, 3, "b"), (3, 5, "c")]
        report = tarn.run("check", db.url)
        assert "area" in report.stdout + report.stderr
    assert mirror.rows("public.pg11_boxes") == expected


def test_pg14_lists_keep_their_elements_and_a_grid_stops_its_table(play, mirror):
    play("pg14", status=1)
    lists = [(1, ("p", "q")), (2, ("p", "q")), (3, ("NULL", None, "", "x,y")), (4, ())]
    assert mirror.rows("public.pg14_lists") == lists
    assert mirror.rows("public.pg14_grids") == []
    assert "column_types" in mirror.error("public.pg14_grids")

    mirror.options["column_types"] = "public.pg14_grids.xs=string"
    mirror.once(status=None)
    mirror.resync("public.pg14_grids")
    mirror.once()
    assert mirror.rows("public.pg14_grids") == [(1, "{{n,e},{s,w}}")]


@pytest.mark.parametrize(
    "fault",
    [("receive", 1, "kill-after"), ("commit", 1, "kill-before"), ("commit", 1, "kill-after")],
    ids=lambda fault: f"{fault[2]}-{fault[0]}",
)
@pytest.mark.parametrize("streaming", [True, False], ids=["streaming", "stopped"])
def test_pg16_a_bulk_load_survives_a_kill_whole(fault, streaming, db, lake, mirror):
    db.execute("CREATE TABLE pg16_load (id int PRIMARY KEY)")
    mirror.options["backlog_threshold"] = "off"
    mirror.once()
    running = mirror.start(fault_at(*fault)) if streaming else None
    with db.connect() as connection, connection.cursor().copy("COPY pg16_load FROM STDIN") as copy:
        copy.write("".join(f"{i}\n" for i in range(1, 200_001)))
    running = running or mirror.start(fault_at(*fault))
    assert running.process.wait(60) == -9

    mirror.once()
    counts = "count(*) AS n, count(DISTINCT id) AS ids, min(id) AS low, max(id) AS high"
    assert mirror.tarn.sql(f"SELECT {counts} FROM public.pg16_load") == [
        {"n": 200_000, "ids": 200_000, "low": 1, "high": 200_000}
    ]
    totals = {s["summary"]["total-records"] for s in lake.snapshots("public.pg16_load")}
    assert totals <= {"0", "200000"}
    assert mirror.copies() == {"public.pg16_load": 1}


@pytest.mark.parametrize("recreated", [True, False], ids=["recreated", "lost"])
def test_pg17_a_gap_in_the_slot_brings_a_fresh_copy(recreated, db, mirror):
    db.execute("CREATE TABLE pg17_gap (id int PRIMARY KEY)", "INSERT INTO pg17_gap VALUES (1), (2)")
    mirror.once()
    (slot,) = db.slots()
    db.drop_slots()
    db.execute("DELETE FROM pg17_gap WHERE id = 1", "INSERT INTO pg17_gap VALUES (3)")
    if recreated:
        db.query("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [slot])
    db.execute("INSERT INTO pg17_gap VALUES (4)")
    mirror.once()
    assert mirror.rows("public.pg17_gap") == [(2,), (3,), (4,)]
