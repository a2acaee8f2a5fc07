"""Credentials of s3(), and Azure Blob Storage."""

import datetime
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyarrow.parquet as pq
import pytest

from harness.azurite import ACCOUNT, KEY
from harness.fault_proxy import Fault, FaultProxy
from harness.lake import S3Access
from harness.minio import Minio
from harness.signing import session, signed
from harness.system import BUILD, LOOPBACK

ROLE = "arn:aws:iam::123456789012:role/reader"


@pytest.fixture
def one(files, lake):
    """The URL of a file that holds 1, on an endpoint for which the environment has no keys."""
    files.put({"a.csv": "1\n"})
    lake.s3 = None
    return f"{files.http}/a.csv"


def test_keys_tokens_and_nosign(tarn, minio, files, one):
    assert "denies access to unsigned requests" in tarn.refusal(f"FROM s3('{one}')")
    given = session(minio.access, "s3:GetObject")
    keys = "'{AccessKeyId}', '{SecretAccessKey}'".format(**given)
    assert tarn.value(f"FROM s3('{one}', {keys}, '{given['SessionToken']}', CSV)") == 1
    assert "denied" in tarn.refusal(f"FROM s3('{one}', {keys}, CSV)")
    allow = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{files.name}/*",
    }
    signed(
        minio.access,
        "PUT",
        f"/{files.name}",
        "policy=",
        json.dumps({"Version": "2012-10-17", "Statement": [allow]}),
    )
    assert tarn.value(f"FROM s3('{one}', NOSIGN)") == 1


def test_inline_keys_are_shown_nowhere(tarn, minio, files, one):
    """The harness looks for the secret in all that is printed."""
    source = f"s3('{one}', {files.credentials}, headers('x-token' = 'hush-header'))"
    printed = ""
    for statement in (
        f"EXPLAIN ANALYZE FROM {source}",
        f"SELECT (SELECT c1 FROM {source})",
        f"SELECT absent FROM {source}",
        f"SELECT FROM FROM {source}",
        f"FROM s3('{one}', {files.credentials}, 'a', 'b', 'c', 'd', 'e')",
        f"INSERT INTO FUNCTION {source} SELECT 1",
        f"CREATE TABLE t ENGINE = {source}; SHOW CREATE TABLE t; FROM t",
        f"CREATE VIEW v AS FROM {source}",
        f"FROM s3('{one}, {files.credentials})",
        f"INSERT INTO s3('{one}', {files.credentials}) SELECT 1",
        f"SELECT 1 /* FROM {source} */",
        f"FROM s3Cluster('c', '{one}', {files.credentials})",
        f"FROM s3('{one}?X-Amz-Signature=hush-header')",
        "SET VARIABLE v = 'hush-header'",
        "FROM system.query_log",
    ):
        result = tarn.run("sql", "--format", "jsonl", "-c", statement, status=None)
        printed += result.stdout + result.stderr
    assert "cannot hold keys" in printed
    assert "hush-header" not in printed
    for path in tarn.lake.folder.rglob("*"):
        assert not path.is_file() or b"hush" not in path.read_bytes(), path


def test_a_role_for_one_query_on_minio(tarn, proxy, files):
    files.put({"a.csv": "1\n"})
    assert (
        tarn.value(f"FROM s3('{files.url}/a.csv', extra_credentials(role_arn = '{ROLE}'), CSV)")
        == 1
    )
    assert [method for method, _ in proxy.requests] == ["POST", "HEAD", "GET"]


class Sts(BaseHTTPRequestHandler):
    """Stands in for STS, with credentials that MinIO takes, said to last two seconds."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.asked.append({key: value for key, (value,) in form.items()})
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=2)
        values = self.server.granted | {"Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ")}
        action = form["Action"][0]
        body = "".join(f"<{key}>{value}</{key}>" for key, value in values.items())
        body = (
            f"<{action}Response><{action}Result><Credentials>{body}</Credentials>"
            f"</{action}Result></{action}Response>"
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("web", [False, True], ids=["assumed", "web identity"])
def test_a_role_is_renewed_before_it_expires(tarn, minio, proxy, files, tmp_path, web):
    files.put({"a.csv": "1\n"})
    (tmp_path / "token").write_text("signed-token\n")
    with ThreadingHTTPServer((LOOPBACK, 0), Sts) as sts:
        sts.asked, sts.granted = [], session(minio.access, "s3:GetObject")
        threading.Thread(target=sts.serve_forever, args=[0.05], daemon=True).start()
        tarn.environment["AWS_ENDPOINT_URL_STS"] = f"http://{LOOPBACK}:{sts.server_port}"
        tarn.environment["AWS_SECRET_ACCESS_KEY"] = "" if web else "only-for-sts"
        role = f", extra_credentials(role_arn = '{ROLE}', external_id = 'x')"
        if web:
            tarn.environment |= {"AWS_ROLE_ARN": ROLE, "AWS_ACCESS_KEY_ID": ""}
            tarn.environment["AWS_WEB_IDENTITY_TOKEN_FILE"] = str(tmp_path / "token")
        proxy.before = lambda *_: time.sleep(1.1)
        assert tarn.value(f"FROM s3('{files.url}/a.csv'{'' if web else role})") == 1
        sts.shutdown()
    assert len(sts.asked) >= 2
    extra = {"WebIdentityToken": "signed-token"} if web else {"ExternalId": "x"}
    assert sts.asked[-1].items() >= ({"RoleArn": ROLE} | extra).items()


def test_a_bucket_in_another_region_gets_a_notice(tarn, tmp_path, monkeypatch):
    monkeypatch.setenv("MINIO_SITE_REGION", "eu-west-1")
    with Minio(tmp_path / "far") as far:
        tarn.lake.s3 = far.access
        signed(S3Access(far.access.endpoint, region="eu-west-1"), "PUT", "/far")
        said = tarn.run("sql", "-c", "FROM s3('s3://far/*', CSV, 'n Int32')").stderr
    assert "bucket far is in eu-west-1, not in us-east-1" in said


@pytest.mark.parametrize("fault_rate", [0, 0.1])
def test_azure_keeps_the_stores_contract(tarn, azurite, fault_rate):
    with FaultProxy(S3Access(f"http://{LOOPBACK}:{azurite.port}")) as proxy:
        variables = {
            "TARN_TEST_AZURE_CONTAINER": f"az://{azurite.create_container()}",
            "AZURE_STORAGE_CONNECTION_STRING": azurite.connection_string.replace(
                str(azurite.port), str(proxy.server_port)
            ),
        }
        variables["TARN_TEST_S3_FAULTS"] = "1" if fault_rate else ""
        proxy.rate = fault_rate
        tests = "Azure/Contract.*" if fault_rate else "Azure/*"
        command = [BUILD / "storage_test", "--gtest_brief=1", f"--gtest_filter={tests}"]
        result = subprocess.run(
            command,
            env=tarn.full_environment(variables),
            capture_output=True,
            text=True,
            check=False,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(proxy.requests) > 20


def test_azure_resumes_replies_that_are_cut(tarn, azurite):
    container = azurite.create_container()
    target = f"'{container}', '{{_partition_id}}.csv'"
    tarn.sql(
        f"INSERT INTO FUNCTION azureBlobStorage('{azurite.connection_string}', {target}) "
        "PARTITION BY n % 100 SELECT range AS n FROM range(10000)"
    )
    with FaultProxy(S3Access(f"http://{LOOPBACK}:{azurite.port}")) as proxy:
        proxy.rate, proxy.faults = 0.2, [Fault.CUT_REPLY]
        account = azurite.connection_string.replace(str(azurite.port), str(proxy.server_port))
        query = f"SELECT sum(c1) FROM azureBlobStorage('{account}', '{container}', '*.csv')"
        assert tarn.value(query) == sum(range(10000))
    assert proxy.injected.total() > 10


def test_azure_files(tarn, azurite):
    container = azurite.create_container()
    by_string = f"'{azurite.connection_string}', '{container}'"
    target = (
        f"azureBlobStorage({by_string}, 'e/k={{_partition_id}}/한 글+%.csv.gz', 'CSVWithNames')"
    )
    tarn.sql(f"INSERT INTO FUNCTION {target} PARTITION BY n % 3 SELECT range AS n FROM range(9)")
    assert "exists already" in tarn.refusal(
        f"INSERT INTO FUNCTION {target} PARTITION BY 1 SELECT 1"
    )
    tarn.sql(
        "CREATE NAMED COLLECTION az AS connection_string = "
        f"'{azurite.connection_string}', container = '{container}'"
    )
    by_url = f"'{azurite.endpoint}', '{container}', 'e/**', '{ACCOUNT}'"
    for arguments in (
        f"{by_string}, 'e/*/*.gz'",
        f"{by_string}, 'e/**', 'n UInt8'",
        f"{by_url}, '{KEY}', 'CSVWithNames', 'gzip', 'n Int64'",
        "az, blob_path = 'e/k={0..2}/*'",
    ):
        query = f"SELECT sum(n), max(_path) FROM azureBlobStorage({arguments}) WHERE k = 1"
        assert tarn.tuples(query) == [(12, f"{container}/e/k=1/한 글+%.csv.gz")]
    tarn.sql(
        "CREATE TABLE t (n Int64) ENGINE = AzureBlobStorage(az, blob_path = "
        "'t.parquet'); INSERT INTO t VALUES (5)"
    )
    assert pq.read_table(f"{container}/t.parquet", filesystem=azurite.filesystem()).to_pylist() == [
        {"n": 5}
    ]

    printed = tarn.refusal(f"FROM azureBlobStorage({by_url}, 'd3Jvbmc=')")
    assert "access is denied" in printed
    printed += tarn.refusal(f"FROM azureBlobStorage('{azurite.connection_string}', 'absent', '*')")
    assert "container does not exist" in printed
    printed += tarn.refusal(f"CREATE VIEW v AS FROM azureBlobStorage({by_string}, 'e/**')")
    printed += str(
        tarn.sql(
            f"SELECT (SELECT count() FROM azureBlobStorage({by_string}, 'e/**')), query FROM "
            "system.query_log"
        )
    )
    assert KEY not in printed


def test_a_warehouse_in_azure(tarn, azurite, db):
    container = azurite.create_container()
    tarn.environment["AZURE_STORAGE_CONNECTION_STRING"] = azurite.connection_string
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    tarn.run("init", "--warehouse", f"az://{container}/w")
    tarn.run("mirror", db.url, "--once")
    db.execute("UPDATE t SET v = 'c' WHERE id = 1")
    tarn.run("run", "--once")
    assert tarn.tuples("SELECT id, v FROM public.t ORDER BY id") == [(1, "c"), (2, "b")]

    tarn.sql(
        "CREATE TABLE own AS FROM range(5); INSERT INTO own VALUES (5); DELETE FROM own "
        "WHERE range = 0"
    )
    tarn.sql("CALL system.rewrite_data_files('default.own', options => map('rewrite-all', 'true'))")
    assert (
        tarn.sql(
            "CALL system.remove_orphan_files('default.own', older_than => now(), force => true)"
        )
        == []
    )
    location = tarn.lake.metadata_locations()["default.own"].partition("/metadata/")[0]
    assert location.startswith(f"abfss://{container}@{ACCOUNT}.dfs.core.windows.net/w/default/own-")
    assert tarn.value(f"SELECT sum(range) FROM iceberg('{location}')") == 15
    tarn.lake.folder = tarn.lake.folder.with_name("restored")
    tarn.run("restore", "--from", f"az://{container}/w")
    assert tarn.value("SELECT sum(range) FROM own") == 15
    tarn.sql("DROP TABLE own PURGE")
    assert tarn.sql(f"FROM s3('{location}/**', CSV, 'n Int32')") == []
