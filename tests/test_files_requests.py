"""What reading files asks of a store, and how it bears the store's faults."""

import os
import random
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.fault_proxy import Fault
from harness.files import parquet

NO_CACHE = "SETTINGS enable_filesystem_cache = 0"


def listed(proxy):
    queries = (parse_qs(urlsplit(path).query, keep_blank_values=True) for _, path in proxy.requests)
    return [query.get("prefix", [""])[0] for query in queries if "list-type" in query]


def run(tarn, proxy, statement):
    """The rows and the statement's entry in the log, whose counts must be the proxy's."""
    proxy.requests.clear()
    rows = tarn.tuples(statement)
    (entry,) = tarn.sql("FROM system.query_log ORDER BY event_time DESC LIMIT 1")
    methods = [method for method, _ in proxy.requests]
    assert entry["list_requests"] == len(listed(proxy))
    assert entry["get_requests"] == methods.count("GET") + methods.count("HEAD") - len(
        listed(proxy)
    )
    assert entry["put_requests"] == methods.count("PUT") + methods.count("POST")
    return rows, entry


def noise(rows, seed=1):
    bits = random.Random(seed).randbytes(8 * rows)
    return pa.Array.from_buffers(pa.int64(), rows, [None, pa.py_buffer(bits)])


def test_one_month_of_a_hundred_lists_only_that_month(tarn, proxy, files):
    months = [(year, month) for year in range(2017, 2027) for month in range(1, 11)]
    files.put(
        {
            f"e/year={y}/month={m:02}/{n}.parquet": parquet({"v": [y + m]})
            for y, m in months
            for n in (1, 2)
        }
    )
    tarn.sql(f"CREATE NAMED COLLECTION prod AS url = '{files.url}/'")
    source = "s3(prod, filename = 'e/year=*/month=*/*.parquet', format = 'Parquet')"
    rows, entry = run(tarn, proxy, f"SELECT sum(v) FROM {source} WHERE year = 2024 AND month = 7")
    assert rows == [(4062,)]
    assert listed(proxy) == ["e/year=", "e/year=2024/month=", "e/year=2024/month=07/"]
    assert (entry["files_scanned"], entry["files_pruned"], entry["get_requests"]) == (2, 18, 2)

    rows, entry = run(tarn, proxy, f"SELECT sum(v) FROM {source} WHERE year * 100 + month = 202407")
    assert (rows, entry["files_scanned"]) == ([(4062,)], 2)
    joined = (
        f"SELECT sum(v) FROM {source} JOIN (VALUES (2024, 7)) AS t(year, month) USING (year, month)"
    )
    rows, entry = run(tarn, proxy, joined)
    assert (rows, entry["files_scanned"]) == ([(4062,)], 2)
    everything = f"SELECT count() FROM s3('{files.url}/e/**')"
    rows, entry = run(
        tarn, proxy, f"{everything} WHERE _path LIKE '{files.name}/e/year=2020/month=0%'"
    )
    assert rows == [(18,)]
    assert entry["list_requests"] <= 15
    rows, entry = run(tarn, proxy, f"{everything} WHERE _file = '1.parquet'")
    assert (rows, entry["files_scanned"], entry["files_pruned"]) == ([(100,)], 100, 100)
    rows, entry = run(tarn, proxy, everything)
    assert (rows, entry["list_requests"]) == ([(200,)], 1)

    run(tarn, proxy, f"FROM s3('{files.url}/e/year={{2018,2020}}/month={{01..02}}/*')")
    assert sorted(listed(proxy)) == [
        f"e/year={y}/month=0{m}/" for y in (2018, 2020) for m in (1, 2)
    ]


def test_a_limit_stops_the_listing_and_many_tiny_files_get_a_notice(tarn, proxy, files):
    files.put({f"m/{n // 100:02}/{n:04}.csv": f"{n}\n" for n in range(2100)})
    rows, entry = run(tarn, proxy, f"FROM s3('{files.url}/m/**') LIMIT 10")
    assert rows == [(n,) for n in range(10)]
    assert entry["list_requests"] == 1
    assert entry["get_requests"] < 50
    rows, _ = run(tarn, proxy, f"SELECT sum(c1) FROM s3('{files.url}/m/**00.csv')")
    assert rows == [(sum(range(0, 2100, 100)),)]
    del tarn.environment["AWS_ENDPOINT_URL"]
    result = tarn.run("sql", "--format", "csv", "-c", f"SELECT sum(c1) FROM s3('{files.url}/m/**')")
    assert result.stdout.split()[1] == str(sum(range(2100)))
    assert "a thousand or more files of about" in result.stderr


def test_only_the_wanted_columns_and_row_groups_are_fetched(tarn, proxy, files):
    rows = 2_000_000
    data = parquet(
        {"id": pa.arange(0, rows), "a": noise(rows), "b": noise(rows, 2)}, row_group_size=200_000
    )
    files.put({"big.parquet": data})
    source = f"s3('{files.url}/big.parquet')"
    found, entry = run(
        tarn, proxy, f"SELECT count(a), min(id) FROM {source} WHERE id >= 1900000 {NO_CACHE}"
    )
    assert found == [(100_000, 1_900_000)]
    assert entry["bytes_read"] < len(data) / 10
    found, entry = run(tarn, proxy, f"SELECT count(DISTINCT a), count(b) FROM {source} {NO_CACHE}")
    assert found == [(rows, rows)]
    assert entry["get_requests"] <= 25
    plan = tarn.run("sql", "-c", f"EXPLAIN ANALYZE SELECT count() FROM {source} {NO_CACHE}").stdout
    assert "Requests: 0 LIST, 2 GET, 0 PUT" in plan
    assert "Files Read: 1" in plan


def test_the_cache_outlives_the_process_and_follows_the_etag(tarn, proxy, files):
    files.put({"c/1.csv": "v\n1\n", "c/2.csv": "v\n2\n"})
    source = f"s3('{files.url}/c/*.csv')"
    assert run(tarn, proxy, f"FROM {source}")[1]["get_requests"] == 2
    rows, entry = run(tarn, proxy, f"FROM {source}")
    assert (rows, entry["get_requests"], entry["bytes_from_cache"]) == ([(1,), (2,)], 0, 8)
    entry = run(tarn, proxy, f"DESCRIBE {source}")[1]
    assert (entry["get_requests"], entry["bytes_from_cache"]) == (0, 0)
    files.put({"c/2.csv": "w\n3\n"})
    rows, entry = run(tarn, proxy, f"FROM {source}")
    assert (rows, entry["get_requests"]) == ([(1, None), (None, 3)], 1)
    for path in (tarn.lake.folder / "cache" / "blocks").rglob("*"):
        if path.is_file():
            path.write_bytes(os.urandom(path.stat().st_size))
    assert run(tarn, proxy, f"FROM {source}")[0] == rows


def test_a_lake_table_is_cached_within_the_limit(tarn, proxy, files):
    tarn.run("init", "--warehouse", files.url)
    tarn.sql("CREATE TABLE t AS SELECT (hash(range) >> 1)::BIGINT AS h FROM range(1000000)")
    query = "SELECT bit_xor(h) FROM t"
    rows, cold = run(tarn, proxy, query)
    assert cold["bytes_read"] > 7_000_000
    assert run(tarn, proxy, query)[0] == rows
    assert not [path for _, path in proxy.requests if ".parquet" in path]
    tarn.environment["TARN_CACHE_SIZE"] = "2MB"
    assert tarn.tuples(f"SELECT bit_xor(h) FROM s3('{files.url}/**.parquet')") == rows
    assert (
        sum(path.stat().st_size for path in (tarn.lake.folder / "cache" / "blocks").rglob("*"))
        <= 2 << 20
    )


def varint(number):
    number *= 2
    groups = [number >> shift & 127 for shift in range(0, number.bit_length(), 7)]
    return bytes(group | 128 for group in groups[:-1]) + bytes(groups[-1:])


@pytest.mark.parametrize(
    ("codec", "understated"), [("zstd", False), ("gzip", False), ("zstd", True)]
)
def test_columns_that_are_read_again_are_kept_decompressed(tarn, proxy, files, codec, understated):
    tarn.run("init", "--warehouse", files.url)
    rows = """SELECT range AS id, (hash(range) % 100000)::BIGINT AS h, 'n' || range % 1000 AS s,
              if(range % 3 = 0, NULL, [{'x': range}]) AS l FROM range(600000)"""
    tarn.sql(
        f"""CREATE TABLE t TBLPROPERTIES ('write.parquet.compression-codec' = '{codec}',
            'write.delete.mode' = 'merge-on-read') AS {rows}"""
    )
    for key in (key for key in files.listing() if key.endswith(".parquet") and understated):
        data = files.get(key)
        footer = pq.read_metadata(pa.BufferReader(data))
        size = footer.row_group(0).column(1).total_uncompressed_size
        head, _, tail = data.rpartition(b"\x16" + varint(size) + b"\x16")
        changed = head + b"\x16" + varint(size * 3 // 4) + b"\x16" + tail
        assert len(changed) == len(data)
        files.put({key: changed})
    tarn.sql("DELETE FROM t WHERE id % 1000 = 7")
    totals = "SELECT count(), sum(h), max(s), sum(l[1].x)"
    expected = tarn.tuples(f"{totals} FROM ({rows}) WHERE id % 1000 != 7 AND h > 50")
    served = []
    for _ in range(3):
        found, entry = run(tarn, proxy, f"{totals} FROM t WHERE h > 50")
        assert found == expected
        served.append(entry["bytes_from_cache"])
    assert entry["bytes_read"] < 100_000
    assert served[2] > 2 * tarn.value('SELECT sum(file_size_in_bytes) FROM "t$files"')
    assert tarn.tuples("SELECT id, _pos >= 0, s FROM t WHERE id = 599999") == [
        (599999, True, "n999")
    ]
    tarn.environment["TARN_CACHE_SIZE"] = "1MB"
    assert tarn.tuples(f"{totals} FROM t WHERE h > 50") == expected


@pytest.mark.parametrize(
    "key", ["a b", "100%", "50%25", "a+b", "[x]", "(y)", "한국어 이름", "a&b=c", "{z}"]
)
def test_odd_keys(tarn, files, key):
    tarn.sql(f"INSERT INTO FUNCTION s3('{files.url}/{key}/{key}.csv') SELECT 1")
    assert files.listing() == [f"{key}/{key}.csv"]
    for url in (
        f"{files.url}/{key}/{key}.csv",
        f"{files.http}/{key}/{key}.csv",
        f"{files.http}/{key}/*",
        f"{files.url}/*/*",
    ):
        assert tarn.tuples(f"SELECT c1, _file FROM s3('{url}')") == [(1, f"{key}.csv")]


def test_faults_are_retried(tarn, proxy, files):
    files.put({f"f/d={n % 5}/{n}.csv": f"v\n{n}\n" for n in range(60)})
    files.put({"big.parquet": parquet({"a": noise(1_000_000)}, row_group_size=100_000)})
    proxy.rate = 0.15
    query = f"SELECT sum(v) FROM s3('{files.url}/f/**') WHERE d >= 0 {NO_CACHE}"
    proxy.faults = [Fault.SLOW_DOWN]  # After a reset, libcurl may send a request again uncounted.
    assert run(tarn, proxy, query)[0] == [(sum(range(60)),)]
    proxy.faults = list(Fault)
    assert tarn.value(query) == sum(range(60))
    tarn.sql(f"INSERT INTO FUNCTION s3('{files.url}/out.csv') FROM s3('{files.url}/big.parquet')")
    assert tarn.value(f"SELECT count(DISTINCT c1) FROM s3('{files.url}/out.csv')") == 1_000_000
    assert len(proxy.injected) == 5


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_an_object_replaced_in_mid_read_is_an_error(tarn, proxy, files, name):
    def content(value):
        if name == "a.csv":
            return f"{value}\n" * 5_000_000
        return parquet({"c1": noise(1_000_000, value)}, row_group_size=100_000)

    def replace(method, _):
        if method == "GET" and [m for m, _ in proxy.requests].count("GET") == 1:
            files.put({name: content(2)})

    files.put({name: content(1)})
    proxy.before = replace
    said = tarn.refusal(f"SELECT max(c1) FROM s3('{files.url}/{name}')")
    assert f"{name} was replaced while it was being read" in said


def test_mistakes_are_named_before_any_request(tarn, proxy, files):
    for arguments, cause in {
        "/{1..99999999999}.csv'": "is too wide",
        "/{1..60000}/{1..60000}'": "is too wide",
        "/folder/'": "names a folder",
        "/a', Native": "Tarn has no format Native",
        "/a', 'hush'": "has no use for argument 2",
        "/a', CSV, 'n Int32,, x'": "cannot read the structure",
        "/a', CSV, 'auto', 'zip'": "no such compression",
        "/a', headers('a' = E'b\\r\\nHost: c')": "line break",
    }.items():
        said = tarn.refusal(f"FROM s3('{files.url}{arguments})")
        assert cause in said
        assert "hush" not in said
    assert proxy.requests == []
    assert "there is no file" in tarn.refusal(f"FROM s3('{files.url}/absent.csv')")
    assert "no file that has content matches" in tarn.refusal(f"FROM s3('{files.url}/*.csv')")
