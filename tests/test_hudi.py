"""Hudi's timeline and logs, in tables from a stand-in writer. test_corpus.py has real ones."""

import pytest

from harness.files import parquet
from harness.hudi import HFILE, ROLLBACK, Hudi, block, deletes, upserts

FIRST = [("k1", "one"), ("k2", "two")]


@pytest.fixture(params=[6, 8, 9])
def hudi(request, tmp_path):
    table = Hudi(tmp_path / "hudi", request.param)
    table.commit(100, table.base(100, ("k1", 5, "one"), ("k2", 5, "two")))
    return table


def _rows(tarn, hudi):
    rows = tarn.tuples(f"SELECT _hoodie_record_key, v FROM {hudi.source} ORDER BY ALL")
    assert tarn.value(f"SELECT count(*) FROM {hudi.source}") == len(rows)
    return rows


def test_logs_are_merged_by_the_tables_mode(tarn, hudi):
    changes = upserts(110, ("k1", 4, "late"), ("k2", 5, "tie"), ("k3", 1, "new"), ("k4", 9, "old"))
    hudi.commit(110, hudi.log(110, changes))
    hudi.commit(120, hudi.log(120, deletes(120, "k3"), deletes(120, "k4", 8)))
    assert _rows(tarn, hudi) == [("k1", "one"), ("k2", "tie"), ("k4", "old")]
    assert tarn.sql(f"FROM {hudi.source} WHERE v = 'two'") == []
    hudi.configure(record_merge_mode="COMMIT_TIME_ORDERING")
    assert _rows(tarn, hudi) == [("k1", "late"), ("k2", "tie")]


def test_failed_and_undone_writes_never_show(tarn, hudi):
    hudi.begin(110)
    hudi.base(110, ("k1", 9, "pending"))
    hudi.base(110, ("k8", 9, "pending"), group="b")
    hudi.log(110, upserts(110, ("k1", 9, "pending")), upserts(110, ("k2", 9, "torn"))[:-9])
    hudi.log(120, deletes(120, "k2"))
    hudi.log(130, block(ROLLBACK, 130, target=120))
    hudi.base(120, ("k9", 9, "left behind"), group="c")
    assert _rows(tarn, hudi) == FIRST


def test_a_compaction_counts_only_once_it_is_complete(tarn, hudi):
    hudi.commit(110, hudi.log(110, upserts(110, ("k1", 6, "before"))))
    hudi.begin(120, "compaction")
    hudi.commit(130, hudi.log(130, upserts(130, ("k2", 6, "during")), base=120))
    compacted = hudi.base(120, ("k1", 6, "compacted"), ("k2", 5, "two"))
    assert _rows(tarn, hudi) == [("k1", "before"), ("k2", "during")]
    hudi.commit(120, compacted, action="commit")
    assert _rows(tarn, hudi) == [("k1", "compacted"), ("k2", "during")]


def test_a_replaced_group_is_gone(tarn, hudi):
    hudi.begin(110, "replacecommit")
    file = hudi.base(110, ("k5", 1, "five"), group="b")
    assert _rows(tarn, hudi) == FIRST
    hudi.commit(110, file, action="replacecommit", partitionToReplaceFileIds={"p": ["a"]})
    assert _rows(tarn, hudi) == [("k5", "five")]


def test_files_of_archived_commits_stay(tarn, hudi):
    hudi.commit(110, hudi.log(110, upserts(110, ("k1", 6, "later"))))
    next(hudi.folder.glob(".hoodie/**/100*commit")).unlink()
    assert _rows(tarn, hudi) == [("k1", "later"), ("k2", "two")]


def test_other_partitions_are_not_read(tarn, hudi):
    file = hudi.base(110, ("k7", 1, "seven"), group="b", part="q")
    hudi.commit(110, file)
    file.unlink()
    assert tarn.value(f"SELECT count(*) FROM {hudi.source} WHERE part = 'p'") == 2
    assert f"{file.name} is missing" in tarn.refusal(f"FROM {hudi.source}")


def test_damage_to_a_completed_write_is_named(tarn, hudi):
    log = hudi.log(110, upserts(110, ("k1", 6, "later")))
    commit = hudi.commit(110, log)
    whole = log.read_bytes()
    for damaged in (whole[:-3], whole[:-8] + bytes(8), bytes(len(whole))):
        log.write_bytes(damaged)
        assert log.name in tarn.refusal(f"FROM {hudi.source}")
    commit.write_text('{"partitionToWriteStats": ')
    assert commit.name in tarn.refusal(f"FROM {hudi.source}")


def test_a_number_that_does_not_fit_is_refused(tarn, hudi):
    for number in (1.5, 1e80, 2**63):
        written = {"fileId": "a", "path": "a.parquet", "numWrites": number}
        commit = hudi.commit(110, partitionToWriteStats={"": [written]})
        refusal = tarn.refusal(f"FROM {hudi.source}")
        assert commit.name in refusal
        assert "no whole number" in refusal


def test_what_is_not_known_is_refused_by_name(tarn, hudi):
    tarn.sql(f"CREATE TABLE t ENGINE = {hudi.source}")
    assert "none written" in tarn.refusal("INSERT INTO t FROM t")
    hudi.commit(110, hudi.log(110, block(HFILE, 110, b"x")))
    assert "HFile" in tarn.refusal("FROM t")
    for key, value in {
        "record_merge_mode": "CUSTOM",
        "table_base_file_format": "ORC",
        "table_version": "17",
    }.items():
        hudi.configure(**{key: value})
        assert value in tarn.refusal("FROM t")


def test_javas_escapes_in_properties_are_read(tarn, hudi):
    hudi.configure(table_type=r"caf\u00E9\:\uD83D\uDE00")
    assert "café:\U0001f600" in tarn.refusal(f"FROM {hudi.source}")


def test_one_query_joins_four_formats(tarn, hudi, delta, tmp_path):
    delta.write({"k": ["k1", "k2"], "n": [1, 2]})
    (tmp_path / "words.csv").write_text("n,word\n1,uno\n2,dos\n")
    tarn.sql("CREATE TABLE kept AS SELECT 'dos' AS word")
    assert tarn.tuples(
        f"""SELECT v, n, word FROM {hudi.source} JOIN {delta.source} ON k = _hoodie_record_key
            JOIN file('{tmp_path}/words.csv') USING (n) JOIN kept USING (word)"""
    ) == [("two", 2, "dos")]


def test_files_that_no_commit_wrote_are_left_out(tarn, hudi):
    (base,) = hudi.folder.glob("p/*.parquet")
    (hudi.folder / "backup").mkdir()
    for name in ("backup/b_0-0-0_050.parquet", "p/us_rows_0.parquet"):
        (hudi.folder / name).write_bytes(base.read_bytes())
    assert _rows(tarn, hudi) == FIRST


@pytest.mark.parametrize(
    ("folder", "value", "setting"),
    [
        (
            "2026/01/05",
            "2026-01-05",
            "hoodie.datasource.write.slash.separated.date.partitioning=true",
        ),
        ("part=us", "us", ""),
        ("a%2Fb", "a/b", ""),
    ],
)
def test_a_folder_that_may_not_spell_its_value_is_not_pruned(tarn, hudi, folder, value, setting):
    file = hudi.folder / folder / "b_0-0-0_050.parquet"
    file.parent.mkdir(parents=True)
    (file.parent / ".hoodie_partition_metadata").touch()
    file.write_bytes(parquet({"_hoodie_record_key": ["k9"], "v": [1700], "part": [value]}))
    with (hudi.folder / ".hoodie/hoodie.properties").open("a") as properties:
        properties.write(setting)
    # Its `v` is of a time before that column became text.
    assert tarn.value(f"SELECT v FROM {hudi.source} WHERE part = '{value}'") == "1700"
