"""VERIFY MIRROR"""

import pytest


@pytest.mark.versions
def test_a_source_that_is_being_written_verifies(mirror, workload):
    with workload:
        with mirror.stream():
            for _ in range(3):
                workload.await_commits(20)
                mirror.assert_verified()
        workload.await_commits(20)
        mirror.assert_verified()  # With no runner.


def test_a_damaged_lake_is_found_out_and_left_as_it_is(db, lake, mirror, spark):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        "INSERT INTO t SELECT i, 'v' FROM generate_series(1, 5000) i",
        "CREATE TABLE whole (id int PRIMARY KEY)",
    )
    mirror.once()
    spark.sql(lake, "UPDATE public.t SET v = 'w' WHERE id = 10")
    spark.sql(lake, "DELETE FROM public.t WHERE id = 20")
    spark.sql(lake, "INSERT INTO public.t SELECT * FROM public.t WHERE id = 30")
    for _ in range(2):
        verdicts = mirror.verify()
        damaged = verdicts["public.t"]
        assert (damaged["source_rows"], damaged["lake_rows"], damaged["ok"]) == (5000, 5000, False)
        assert damaged["sample"] == "id=10 (altered); id=20 (missing); id=30 (doubled)"
        assert verdicts["public.whole"]["ok"]
    mirror.once()
    mirror.assert_verified()


def test_changes_that_were_kept_out_of_the_log_are_named(my):
    my.db.execute(
        "CREATE TABLE t (a int, b varchar(5), v int, PRIMARY KEY (a, b))",
        "INSERT INTO t VALUES (1, 'x', 0), (2, 'x', 0), (3, 'x', 0)",
    )
    with my.stream():
        my.db.execute(
            "SET sql_log_bin = 0",
            "UPDATE t SET v = 1 WHERE a = 1",
            "UPDATE t SET b = 'X' WHERE a = 2",
        )
        assert my.verify()[my.table("t")]["sample"] == (
            "a=1, b=x (altered); a=2, b=X (missing); a=2, b=x (not in the source)"
        )


def test_a_mirror_that_has_not_run_says_so(db, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    tarn.sql(f"CREATE MIRROR m FROM '{db.url}'")
    assert "has not run yet" in tarn.run("sql", "-c", "VERIFY MIRROR m", status=1).stderr
    assert not db.slots()
