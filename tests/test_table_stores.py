"""A table is read through its own store, which nothing else may use or be mistaken for."""

from harness.minio import Minio


def test_equal_urls_of_two_stores_stay_apart(tarn, minio, bucket, tmp_path):
    tarn.sql(
        f"""CREATE TABLE t LOCATION '{bucket}/t'
            TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed')
            AS SELECT 'first' AS s"""
    )
    file = tarn.value("SELECT _file FROM t")
    with Minio(tmp_path / "other") as other:
        files = other.access.filesystem()
        files.create_dir(bucket.removeprefix("s3://"))
        for key in minio.keys(bucket):
            content = tarn.lake.read(f"s3://{key}")
            with files.open_output_stream(key) as copy:
                copy.write(content.replace(b"first", b"other") if key in file else content)
        url = f"{other.access.endpoint}/{bucket.removeprefix('s3://')}/t"
        linked = f"iceberg('{url}', '{other.access.access_key}', '{other.access.secret_key}')"
        query = f"""SELECT (FROM t) AS own, (FROM {linked}) AS linked,
                           (FROM read_parquet('{file}')) AS plain"""
        expected = {"own": "first", "linked": "other", "plain": "first"}
        assert tarn.sql(f"{query}; {query}") == [expected, expected]
