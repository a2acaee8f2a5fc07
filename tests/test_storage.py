"""S3, against MinIO: the object store's contract, faults, encryption and credentials."""

import json
import re
import signal
import socket
import ssl
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from harness.fault_proxy import Fault, FaultProxy
from harness.lake import S3Access
from harness.minio import KMS_KEY, Minio
from harness.signing import session, signed
from harness.system import BUILD, LOOPBACK, installed

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


def run_contract(tarn, bucket, access, tests="S3/*", **variables):
    """Runs those of storage_test's tests that match, and returns how many passed."""
    where = {"TARN_TEST_S3_ENDPOINT": access.endpoint, "TARN_TEST_S3_BUCKET": bucket}
    result = subprocess.run(
        [BUILD / "storage_test", "--gtest_brief=1", f"--gtest_filter={tests}"],
        env=tarn.full_environment(access.environment() | where | variables),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    passed = int(re.search(r"PASSED  \] (\d+)", result.stdout)[1])
    assert passed > 0
    return passed


def profile(name, access):
    keys = f"aws_access_key_id = {access.access_key}\naws_secret_access_key = {access.secret_key}"
    return f"[{name}]\n{keys}\n"


def refusal(tarn, warehouse, **variables):
    """The one line that `init` fails with."""
    result = tarn.run("init", "--warehouse", warehouse, status=1, env=variables)
    assert not tarn.lake.folder.exists()
    (line,) = result.stderr.splitlines()
    return line


def test_contract(tarn, minio, bucket):
    assert run_contract(tarn, bucket, minio.access) >= 15
    _, unfinished = signed(minio.access, "GET", bucket.removeprefix("s3:/"), "uploads=")
    assert "<UploadId>" not in unfinished


def test_contract_while_requests_fail(tarn, bucket, proxy):
    proxy.rate = 0.15
    run_contract(tarn, bucket, proxy.access, "S3/Contract.*", TARN_TEST_S3_FAULTS="1")
    assert set(proxy.injected) == set(Fault)


def test_upload_whose_completion_reply_is_lost(tarn, bucket, proxy, monkeypatch):
    completions = []

    def lose_first_completion(method, path):
        if method == "POST" and "uploadId" in path:
            completions.append(path)
            return Fault.LOST_REPLY if len(completions) == 1 else None
        return None

    monkeypatch.setattr(proxy, "draw_fault", lose_first_completion)
    run_contract(tarn, bucket, proxy.access, "S3/*SeveralWholeParts*")
    assert len(completions) == 2


def test_conditional_write_is_sent_once(tarn, bucket, proxy):
    proxy.rate, proxy.faults = 1, [Fault.INTERNAL_ERROR, Fault.SLOW_DOWN]
    run_contract(tarn, bucket, proxy.access, "S3/*NeverWronglyLost*", TARN_TEST_S3_FAULTS="1")
    assert len(proxy.requests) == len(set(proxy.requests)) > 0


@pytest.mark.parametrize("form", ["s3a://{0}", "s3n://{0}", "gs://{0}", "http://{1}/{0}"])
def test_other_spellings_reach_the_same_bucket(tarn, minio, bucket, form):
    url = form.format(bucket.removeprefix("s3://"), urlsplit(minio.access.endpoint).netloc)
    run_contract(tarn, url, minio.access, "S3/*LastWritten*:S3/*Namesakes*")
    assert minio.keys(bucket)


def test_virtual_hosts_and_a_region_that_must_be_discovered(tarn, tmp_path, monkeypatch):
    monkeypatch.setenv("MINIO_DOMAIN", "localhost")  # libcurl takes *.localhost for loopback.
    monkeypatch.setenv("MINIO_SITE_REGION", "eu-north-1")
    with Minio(tmp_path / "minio") as server:
        signed(replace(server.access, region="eu-north-1"), "PUT", "/far")
        access = S3Access(f"http://localhost:{server.port}")
        url = f"http://far.localhost:{server.port}"
        # In each of these, another kind of request is the first.
        tests = "S3/*LastWritten*:S3/*Missing*:S3/*SeveralWholeParts*:S3/*Namesakes*"
        run_contract(tarn, url, access, tests, TARN_S3_ADDRESSING="virtual")


@pytest.mark.parametrize(
    ("variables", "mode"),
    [({"TARN_S3_SSE_KMS_KEY_ID": KMS_KEY}, "aws:kms"), ({"TARN_S3_SSE": "AES256"}, "AES256")],
)
def test_every_kind_of_write_is_encrypted(tarn, minio, bucket, variables, mode):
    tests = "S3/*LastWritten*:S3/*SeveralWholeParts*:S3/*WritersWins*"
    run_contract(tarn, bucket, minio.access, tests, **variables)
    keys = minio.keys(bucket)
    assert len(keys) == 3
    for key in keys:
        headers, _ = signed(minio.access, "HEAD", f"/{key}")
        assert headers["x-amz-server-side-encryption"] == mode
        if mode == "aws:kms":
            assert headers["x-amz-server-side-encryption-aws-kms-key-id"].endswith(KMS_KEY)


def test_tls_needs_a_trusted_certificate(tarn, minio, bucket, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = [installed("TARN_TOOLCHAIN") / "bin" / "openssl", "req", "-x509", "-noenc"]
    command += ["-subj", "/CN=store", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    front = FaultProxy(minio.access)
    front.socket = context.wrap_socket(front.socket, server_side=True)
    access = replace(front.access, endpoint=front.access.endpoint.replace("http:", "https:"))
    with front:
        tests = "S3/*LastWritten*:S3/*Empty*:S3/*SeveralWholeParts*"
        run_contract(tarn, bucket, access, tests, AWS_CA_BUNDLE=str(certificate))
        assert "set AWS_CA_BUNDLE" in refusal(tarn, bucket, **access.environment())


def test_credentials_from_a_profile(tarn, minio, bucket, tmp_path):
    wrong = replace(minio.access, access_key="wrong")
    (tmp_path / "credentials").write_text(profile("default", wrong) + profile("lake", minio.access))
    files = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials")}
    assert "rejected the credentials" in refusal(tarn, bucket, **NO_KEYS, **files)
    tarn.run("init", "--warehouse", bucket, env=NO_KEYS | files | {"AWS_PROFILE": "lake"})


def test_credentials_from_a_process(tarn, minio, bucket, tmp_path):
    (tmp_path / "session").write_text(json.dumps(session(minio.access) | {"Version": 1}))
    (tmp_path / "config").write_text(f"[default]\ncredential_process = cat {tmp_path}/session\n")
    files = {"AWS_CONFIG_FILE": str(tmp_path / "config")}
    tarn.run("init", "--warehouse", bucket, env=NO_KEYS | files)


@pytest.fixture
def role_server(minio):
    """A stand-in for the services that give an instance or a container its role."""
    role = session(minio.access)
    role |= {"Code": "Success", "Token": role["SessionToken"]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            body = (json.dumps(role) if self.path.endswith("/writer") else "writer").encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_GET  # noqa: N815

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.paths, server.url = [], f"http://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_instance_role_is_the_last_resort(tarn, minio, bucket, role_server, tmp_path):
    instance = {
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": role_server.url,
        "AWS_EC2_METADATA_DISABLED": "false",
        "AWS_REGION": "",
    }
    tarn.run("init", "--warehouse", bucket, env=instance)
    (tmp_path / "keys").write_text(profile("default", minio.access))
    keys = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys")}
    tarn.run("init", "--warehouse", bucket, env=instance | NO_KEYS | keys)
    assert role_server.paths == []
    tarn.run("init", "--warehouse", bucket, env=instance | NO_KEYS)
    assert "/latest/meta-data/iam/security-credentials/writer" in role_server.paths


def test_container_role(tarn, bucket, role_server):
    container = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{role_server.url}/writer"}
    tarn.run("init", "--warehouse", bucket, env=container | NO_KEYS)
    assert set(role_server.paths) == {"/writer"}


def test_each_mistake_gets_its_remedy(tarn, minio, bucket):
    assert "bucket absent does not exist" in refusal(tarn, "s3://absent/tables")
    assert "found no AWS credentials" in refusal(tarn, bucket, **NO_KEYS)
    for name in NO_KEYS:
        line = refusal(tarn, bucket, **{name: "mistyped"})
        assert "rejected the credentials" in line
        assert "mistyped" not in line
    assert "TARN_S3_SSE_KMS_KEY_ID" in refusal(tarn, bucket, TARN_S3_SSE_KMS_KEY_ID="other")
    assert "AWS_ENDPOINT_URL" in refusal(tarn, bucket, AWS_ENDPOINT_URL=f"{LOOPBACK}:1")
    reader = session(minio.access, "s3:GetObject")
    assert "s3:PutObject" in refusal(
        tarn,
        bucket,
        AWS_ACCESS_KEY_ID=reader["AccessKeyId"],
        AWS_SECRET_ACCESS_KEY=reader["SecretAccessKey"],
        AWS_SESSION_TOKEN=reader["SessionToken"],
    )
    assert minio.keys(bucket) == []


def test_a_stop_does_not_wait_for_a_silent_store(tarn, db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    with socket.create_server((LOOPBACK, 0)) as silent:
        silent.settimeout(60)
        endpoint = {"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{silent.getsockname()[1]}"}
        running = tarn.start("mirror", db.url, "--to", "s3://bucket/tables", env=endpoint)
        with silent.accept()[0]:
            assert running.stop(signal.SIGINT) == 1
    assert "stopped while trying to write" in running.output
    assert db.slots() == []
