"""Requests to MinIO that no library here makes."""

import contextlib
import datetime
import hashlib
import hmac
import http.client
import json
import re
from urllib.parse import urlencode, urlsplit

from harness.lake import S3Access


def signed(
    access: S3Access, method: str, path: str, query: str = "", body: str = "", service: str = "s3"
) -> tuple[http.client.HTTPMessage, str]:
    """Asks MinIO directly, with Signature Version 4. Returns the reply's headers and text."""
    host = urlsplit(access.endpoint).netloc
    now = datetime.datetime.now(datetime.UTC).strftime("%Y%m%dT%H%M%SZ")
    digest = hashlib.sha256(body.encode()).hexdigest()
    headers = {
        "content-type": "application/x-www-form-urlencoded",
        "host": host,
        "x-amz-content-sha256": digest,
        "x-amz-date": now,
    }
    names = ";".join(headers)
    lines = [method, path, query, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest]
    scope = f"{now[:8]}/{access.region}/{service}/aws4_request"
    claim = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n"
    claim += hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{access.secret_key}".encode()
    for part in [*scope.split("/"), claim]:
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={access.access_key}/{scope}, "
        f"SignedHeaders={names}, Signature={key.hex()}"
    )
    with contextlib.closing(http.client.HTTPConnection(host, timeout=30)) as connection:
        connection.request(method, f"{path}?{query}", body, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
    assert reply.status in {200, 204}, text
    return reply.headers, text


def session(access: S3Access, action: str = "s3:*") -> dict[str, str]:
    """Temporary credentials from MinIO's STS that allow only `action`."""
    statement = {"Effect": "Allow", "Action": [action], "Resource": ["arn:aws:s3:::*"]}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy})
    _, text = signed(access, "POST", "/", body=form, service="sts")
    names = ["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"]
    return {name: re.findall(f"<{name}>(.*?)<", text)[0] for name in names}
