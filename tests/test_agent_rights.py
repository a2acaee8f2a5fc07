"""What a token allows, tried with calls that the agent itself would never make."""

import http.client
import itertools
import json
from contextlib import closing
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.exceptions import ClientError

from harness.agent import Agent
from harness.mirror import Mirror
from harness.server import Server


class Caller:
    """Takes the place of a stopped agent."""

    def __init__(self, agent):
        self.address = urlsplit(agent.server_url).netloc
        self.token = agent.token
        self.numbers = itertools.count(1)
        self.run = None

    def send(self, path, body, method="POST"):
        with closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            connection.request(method, path, body, {"Authorization": f"Bearer {self.token}"})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def attempt(self, call, /, data=b"", **head):
        head = {"instance": "test", "run": self.run, "number": next(self.numbers)} | head
        status, body = self.send(f"/agent/v1/{call}", json.dumps(head).encode() + b"\n" + data)
        line, _, self.data = body.partition(b"\n")
        return status, json.loads(line)

    def call(self, call, /, data=b"", **head):
        status, reply = self.attempt(call, data, **head)
        assert status == 200, reply
        return reply

    def denied(self, call, /, data=b"", **head):
        status, reply = self.attempt(call, data, **head)
        assert status == 403, reply
        return reply["message"]

    def take(self, mirror):
        self.call("poll")
        self.run = self.call("start", mirror=mirror.name)["run"]
        self.call("load", tables=[table("public.t")])


def table(name, **more):
    space, _, name = name.rpartition(".")
    return {"space": space, "name": name, **more}


def commit(name, *updates, requirements=()):
    return table(name, commit=json.dumps({"requirements": requirements, "updates": updates}))


def setting(key, value="x"):
    return {"action": "set-properties", "updates": {key: value}}


SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "n", "type": "int", "required": False}]}


def creation(name, location, owner):
    return commit(
        name,
        {"action": "assign-uuid", "uuid": "00000000-0000-4000-8000-000000000001"},
        {"action": "upgrade-format-version", "format-version": 2},
        {"action": "add-schema", "schema": SCHEMA},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": {"fields": []}},
        {"action": "set-default-spec", "spec-id": -1},
        {"action": "set-location", "location": location},
        setting("tarn.mirror", owner),
        requirements=[{"type": "assert-create"}],
    )


def prepare(tarn, mirror, served):
    """The agent's mirror takes `public.*`. A user has one table there, and one elsewhere."""
    mirror.db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    agent = Agent(tarn, served.url, {"db": mirror.url})
    agent.stream(mirror, "TABLES ('public.*')")
    agent.running.stop()
    tarn.sql("CREATE TABLE public.mine AS SELECT 1 AS n; CREATE TABLE pay AS SELECT 2 AS n")
    caller = Caller(agent)
    caller.take(mirror)
    return caller


@pytest.fixture
def caller(tarn, mirror, served):
    return prepare(tarn, mirror, served)


def test_it_commits_only_to_its_mirrors_tables(caller, mirror, lake, tarn):
    own, pay = lake.metadata("public.t"), lake.metadata("default.pay")
    stolen = pay["snapshots"][0] | {"snapshot-id": 7, "sequence-number": 2}
    before = lake.metadata_locations()
    for tables in (
        [commit("default.pay", setting("a"))],
        [commit("public.mine", setting("a"))],
        [commit("public.mine", setting("tarn.mirror", mirror.name))],
        [commit("public.t", setting("a")), commit("public.mine", setting("a"))],
        [commit("public.t", setting("tarn.mirror", "other"))],
        [commit("public.t", setting("write.data.path", pay["location"]))],
        [commit("public.t", setting("tarn.dynamic"))],
        [commit("public.t", {"action": "remove-properties", "removals": ["tarn.confined"]})],
        [commit("public.t", {"action": "set-location", "location": pay["location"] + "x"})],
        [commit("public.t", {"action": "add-snapshot", "snapshot": stolen})],
        [commit("public.t", {"action": "remove-snapshot-ref", "ref-name": "main"})],
        [creation("default.new", own["location"] + "x", mirror.name)],
        [creation("public.new", own["location"] + "x", mirror.name)],
    ):
        caller.denied("commit", tables=tables)
    caller.denied("rename", **{"from": table("public.mine"), "to": table("public.taken")})
    caller.denied("rename", **{"from": table("public.t"), "to": table("default.t")})
    for name in ("public.t", "public.mine"):
        caller.denied("drop-alias", table=table(name))
    draft = json.dumps({"name": "new", "schema": SCHEMA}).encode()
    assert caller.attempt("place", draft, table=table("default.new"))[0] == 409
    assert lake.metadata_locations() == before

    # The same calls work where they may.
    assert caller.call("commit", tables=[commit("public.t", setting("a"))])["outcome"] == "won"
    location = caller.call("place", draft, table=table("public.new"))["location"]
    caller.denied("commit", tables=[creation("public.other", location, mirror.name)])
    caller.call("commit", tables=[creation("public.new", location, mirror.name)])
    assert lake.metadata("public.new")["properties"]["tarn.confined"] == location
    assert not lake.metadata("public.new")["table-uuid"].startswith("00000000")

    mirror.alter("DROP TABLE 'public.t'")
    caller.denied("commit", tables=[commit("public.t", setting("b"))])
    caller.denied("put", url=own["location"] + "/data/late")


def test_it_reaches_only_the_files_of_those_tables(caller, lake, tarn):
    own = lake.metadata("public.t")["location"]
    assert caller.call("load", tables=[table("default.pay"), table("public.none")]) == {
        "tables": [{"foreign": ""}, None]
    }
    assert caller.data == b""
    theirs = lake.metadata_locations()["default.pay"]
    climb = f"{own}/../../../catalog.db"
    for url in (
        theirs,
        climb,
        f"{own}/%2e%2e/x",
        f"{own}x/data/f",
        f"{lake.folder}/secret.key",
        "",
    ):
        for call in ("open", "read", "put", "delete", "credentials"):
            caller.denied(call, url=url, length=10)
    for call in ("put", "delete"):
        caller.denied(call, url=lake.metadata_locations()["public.t"])
    assert tarn.tuples("FROM pay") == [(2,)]

    caller.call("put", b"hello", url=f"{own}/data/f")
    assert caller.call("open", url=f"{own}/data/f", length=4) == {"size": 5}
    assert caller.data == b"hell"
    assert caller.attempt("read", url=f"{own}/data/f", length=1 << 40)[0] == 400


def test_vended_credentials_open_one_table_and_none_of_its_metadata_files(
    bucket, tarn, mirror, lake
):
    tarn.run("init", "--warehouse", bucket)
    caller = prepare(tarn, mirror, Server(tarn))
    own = lake.metadata("public.t")["location"]
    config = caller.call("credentials", url=f"{own}/data/f")["config"]
    s3 = boto3.client(
        "s3",
        endpoint_url=config["s3.endpoint"],
        region_name=config["s3.region"],
        aws_access_key_id=config["s3.access-key-id"],
        aws_secret_access_key=config["s3.secret-access-key"],
        aws_session_token=config["s3.session-token"],
    )

    def put(url):
        name, _, key = url.removeprefix("s3://").partition("/")
        s3.put_object(Bucket=name, Key=key, Body=b"x")

    put(f"{own}/data/f")
    for url in (
        lake.metadata("default.pay")["location"] + "/f",
        lake.metadata_locations()["public.t"],
    ):
        with pytest.raises(ClientError, match="AccessDenied"):
            put(url)


def test_it_keeps_only_its_mirrors_state(caller, mirror, tarn, served, postgres):
    caller.call("job")
    before = caller.data.decode()
    for change in ({"tables": []}, {"warehouse": "file:///"}, {"agent": "other"}):
        caller.denied("replace-job", before=before, after=json.dumps(json.loads(before) | change))
    wide = json.dumps(json.loads(before) | {"tables": []})
    assert caller.call("replace-job", before=wide, after=wide) == {"replaced": False}
    caller.denied("write", entries={'server/place/{"space":"public","name":"x"}': "file:///"})
    assert caller.attempt("write", entries={"table/public.t": "{}"})[0] == 409
    caller.denied("lock", name="turn/other")

    other = Mirror(tarn, postgres.create_database())
    other.db.execute("CREATE TABLE u (id int PRIMARY KEY)")
    tarn.sql(f"CREATE MIRROR {other.name} FROM '{other.url}'")
    served.running.wait_until(lambda: "public.u" in tarn.lake.tables(), "the server's own mirror")
    assert list(caller.call("poll")["mirrors"]) == [mirror.name]
    caller.denied("start", mirror=other.name)
    caller.denied("commit", tables=[commit("public.u", setting("a"))])
    tarn.sql(f"DROP MIRROR {other.name}")

    stranger = Caller(Agent(tarn, served.url, {}, name="stranger"))
    stranger.call("poll")
    stranger.denied("start", mirror=mirror.name)
    assert stranger.attempt("check", run=caller.run, number=1000)[0] == 410
    caller.call("check")


def test_a_token_is_no_login_and_ends_at_once(caller, mirror, tarn, lake):
    for path in ("/v1/namespaces", "/metrics"):
        assert caller.send(path, None, "GET")[0] == 401
    for body in (b"", b"[]", b"[" * 100_000, b'{"tables": 1, "run": {}}'):
        assert caller.send("/agent/v1/commit", body)[0] in (400, 410)
    assert caller.attempt("nonsense")[1]["code"] == "unsupported"
    assert caller.send("/agent/v2/poll", b"{}")[0] == 404

    caller.call("check", number=500)
    assert caller.attempt("check", number=500)[0] == 410
    earlier = caller.run
    caller.take(mirror)
    assert caller.attempt("check", run=earlier)[0] == 410

    before = lake.metadata_locations()
    tarn.sql("ALTER AGENT site NEW TOKEN")
    assert caller.attempt("commit", tables=[commit("public.t", setting("a"))])[0] == 401
    assert lake.metadata_locations() == before
