"""A lost lake folder, rebuilt from its bucket."""

import shutil


def test_a_mirror_goes_on_exactly_after_its_folder_is_lost(lake, tarn, mirror, bucket, workload):
    mirror.flags = ["--to", bucket]
    with workload:
        running = mirror.stream()
        workload.await_commits(100)
        key = (lake.folder / "secret.key").read_bytes()
        lost = lake.folder.rename(lake.folder.with_name("lost"))
        assert running.process.wait(60) == 1
        shutil.rmtree(lost)
        workload.await_commits(20)

        assert "secret.key" in tarn.run("restore", "--from", bucket).stderr
        assert "secret.key" in tarn.run("run", "--once", status=1).stderr
        (lake.folder / "secret.key").write_bytes(key)
        tarn.run("run", "--once")
    tarn.run("run", "--once")
    mirror.assert_equal()
    assert not mirror.events("gap")
    assert set(mirror.copies().values()) == {1}


def test_a_key_index_newer_than_the_backup_hides_no_row(lake, tarn, db, mirror, bucket):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, n int)")
    db.execute("INSERT INTO t VALUES (1, 0), (2, 0)")
    mirror.flags = ["--to", bucket]
    mirror.options["maintenance"] = "off"
    mirror.once()
    (lake.folder / "backup.lock").unlink()
    (lake.folder / "backup.lock").mkdir()  # No later backup succeeds.
    running = mirror.start()
    for n in range(1, 13):  # Enough for a merge of runs.
        db.execute(f"UPDATE t SET n = {n}")
        mirror.await_equal(running)
    running.stop()
    (lake.folder / "backup.lock").rmdir()
    for file in lake.folder.glob("catalog.db*"):
        file.unlink()
    tarn.run("restore", "--from", bucket)
    tarn.run("run", "--once")
    mirror.assert_equal()
    assert mirror.copies() == {"public.t": 1}


def test_what_sql_stored_is_restored(lake, tarn, bucket):
    tarn.run("init", "--warehouse", bucket)
    tarn.sql("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT sum(n) FROM t")
    tarn.sql("BEGIN; INSERT INTO t VALUES (2); COMMIT")
    assert "holds a lake already" in tarn.run("restore", "--from", bucket, status=1).stderr
    shutil.rmtree(lake.folder)
    assert "no backup" in tarn.run("restore", "--from", f"{bucket}/other", status=1).stderr
    tarn.run("restore", "--from", bucket)
    tarn.sql("INSERT INTO t VALUES (4)")
    assert tarn.value("FROM v") == 7


def test_one_of_several_lakes_in_a_bucket_must_be_named(lake, tarn, bucket):
    for table in ("a", "b"):
        tarn.run("init", "--warehouse", bucket)
        tarn.sql(f"CREATE TABLE {table} (n int)")
        shutil.rmtree(lake.folder)
    lines = tarn.run("restore", "--from", bucket, status=1).stderr.splitlines()
    first, _ = (line.split()[0] for line in lines if line.startswith("  s3://"))
    tarn.run("restore", "--from", first)
    assert len(lake.tables()) == 1
