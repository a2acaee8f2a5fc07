"""CHECK MIRROR: a row for each prerequisite, table and notice."""

import pytest

from harness.postgres import PASSWORD


def check(tarn, rest):
    rows = tarn.sql(f"CHECK MIRROR {rest}")
    return {
        kind: {row["name"]: (row["ok"], row["detail"]) for row in rows if row["kind"] == kind}
        for kind in ("prerequisite", "table", "notice")
    }


def unmet(report):
    return {name: detail for name, (ok, detail) in report["prerequisite"].items() if not ok}


@pytest.mark.versions
def test_a_bad_table_fails_no_prerequisite_and_nothing_is_changed(db, tarn):
    db.execute(
        'CREATE TABLE "a.b" (id int PRIMARY KEY)',
        "CREATE TABLE loose (n int)",
        "CREATE TABLE taken (id int PRIMARY KEY)",
        "CREATE TABLE wide (id int PRIMARY KEY, n numeric)",
    )
    tarn.sql("CREATE NAMESPACE public; CREATE TABLE public.taken (n INT)")
    report = check(tarn, f"shop FROM '{db.url}'")
    assert len(report["prerequisite"]) == 11
    assert unmet(report) == {}
    tables = report["table"]
    assert {name for name, (ok, _) in tables.items() if ok} == {'public."a.b"', "public.wide"}
    assert "REPLICA IDENTITY" in tables["public.loose"][1]
    assert "namespace_prefix" in tables["public.taken"][1]
    assert "numeric" in tables["public.wide"][1]
    assert db.slots() == db.publications() == tarn.sql("FROM system.mirrors") == []

    narrow = check(tarn, f"""FROM '{db.url}' TABLES ('public."a.b"', 'public.none')""")
    assert narrow["table"] == {'public."a.b"': (True, None)}
    assert "no table matches 'public.none'" in narrow["notice"][None][1]


def test_each_unmet_prerequisite_has_its_own_remedy(db, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    tarn.sql(f"CREATE MIRROR shop FROM '{db.url}'")
    found = unmet(check(tarn, f"shop FROM '{db.create_role(f'plain_{db.name}')}'"))
    assert "WITH REPLICATION" in found.pop("The user may read the log of changes")
    assert "GRANT CREATE" in found.pop("The user may choose which tables are logged")
    assert "already a mirror named shop" in found.pop("The mirror's name is free")
    assert found == {}


def test_a_failure_to_connect_is_a_row_and_a_malformed_request_an_error(db, tarn):
    report = check(tarn, f"FROM '{db.url.replace(PASSWORD, 'wrong')}'")
    assert "password" in unmet(report)["Tarn can connect and log in"]
    assert "write it as: CHECK MIRROR" in tarn.refusal(f"CHECK MIRROR '{db.url}'")
    assert "nonsense" in tarn.refusal(f"CHECK MIRROR FROM '{db.url}' WITH (nonsense = 1)")
    assert "no agent named x" in str(unmet(check(tarn, "FROM AGENT x SOURCE y")))


def test_mysql_has_prerequisites_of_its_own(my, tarn):
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    report = check(tarn, f"FROM '{my.url}'")
    assert report["prerequisite"]["The log holds whole rows"] == (True, None)
    assert unmet(report) == {}
    assert report["table"] == {my.table("t"): (True, None)}
