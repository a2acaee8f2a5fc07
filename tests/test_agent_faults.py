"""Exactly once through an agent: kills on either side, a cut link, and a faulty proxy."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import threading

import pytest

from harness.agent import Agent
from harness.fault_proxy import Fault, FaultProxy
from harness.faults import fault_at
from harness.lake import S3Access
from harness.mirror import Mirror
from harness.network import CLOUD, SITE, Network, PostgresOn
from harness.server import Server
from harness.tarn import Tarn
from harness.workload import Workload

KILLS = int(os.environ.get("TARN_KILLS", "20"))
KILLS_PER_SEED = 20


@pytest.fixture
def network():
    with Network() as made:
        yield made


@pytest.fixture
def far_mirror(network, tarn, tmp_path):
    """Of a database at the site."""
    with (
        tempfile.TemporaryDirectory() as sockets,
        PostgresOn(network.site, tmp_path / "postgres", sockets) as postgres,
    ):
        yield Mirror(tarn, postgres.create_database())
        tarn.close()


@pytest.fixture
def far_server(network, lake, tarn):
    in_cloud = Tarn(lake)
    in_cloud.launcher, in_cloud.started = network.cloud.launcher, tarn.started
    return Server(in_cloud, "--listen", CLOUD)


@pytest.fixture
def far_agent(network, tarn, far_server, far_mirror):
    agent = Agent(tarn, f"http://{CLOUD}:{far_server.http_port}", {"db": far_mirror.url})
    agent.machine.launcher = network.site.launcher
    agent.machine.environment["no_proxy"] = CLOUD
    return agent


def await_kill(running):
    running.wait_until(lambda: not running.alive, "the kill", timeout=120)
    assert running.process.returncode == -signal.SIGKILL, running.output


def can_connect(host, address, port):
    script = f"import socket; socket.create_connection(('{address}', {port}), timeout=1)"
    result = subprocess.run(
        [*host.launcher, sys.executable, "-c", script], capture_output=True, check=False
    )
    return result.returncode == 0


@pytest.mark.parametrize("seed", range(KILLS // KILLS_PER_SEED))
def test_behind_a_firewall_through_kills_on_either_side(
    seed, network, far_server, far_agent, far_mirror
):
    draw = random.Random(seed)
    agent, server, mirror = far_agent, far_server, far_mirror
    mirror.options |= {"copy_range_size": "16kB", "format_version": str(2 + seed % 2)}

    def kill_agent(step, count):
        agent.running.kill()
        await_kill(agent.start(fault_at(step, count, draw.choice(["kill-before", "kill-after"]))))

    def kill_server(step, count):
        agent.running.kill()
        server.running.kill()
        server.start(fault_at(step, count, draw.choice(["kill-before", "kill-after"])))
        agent.start()
        await_kill(server.running)
        server.start()
        mirror.await_acknowledgement(agent.running)  # The same agent goes on.

    with Workload(mirror.db, seed):
        agent.start(fault_at("copy-range", draw.randint(2, 10), "kill-after"))
        agent.running.wait_until(lambda: agent.row()["state"] == "online", "it connects")
        assert can_connect(network.site, SITE, 5432)
        assert not can_connect(network.cloud, SITE, 5432)
        agent.create_mirror(mirror)
        await_kill(agent.running)
        kill_agent("copy-range", draw.randint(2, 10))
        kill_server("commit", 1)
        agent.await_streaming(mirror)
        assert network.site.listening_ports() == {5432}
        copies = mirror.copies()

        plans = [(kill_agent, "send", draw.randint(10, 200)) for _ in range(3)]
        plans += [(kill_agent, "acknowledge", draw.randint(1, 4))]
        plans += [(kill_server, "commit", draw.randint(1, 3)) for _ in range(2)]
        plans += [(kill_server, "commit-sync", 2), (kill_server, "sync", draw.randint(40, 120))]
        for kill, *plan in draw.sample(plans, len(plans)):
            kill(*plan)
        agent.running.kill()
        agent.start()
        server.stop()
        server.start()
    mirror.await_equal(agent.running)
    mirror.assert_verified()
    assert mirror.copies() == copies


def test_behind_a_firewall_through_a_cut_link(network, far_agent, far_mirror, tarn):
    agent, mirror = far_agent, far_mirror
    with Workload(mirror.db, seed=1) as workload:
        agent.stream(mirror)
        for deaf in (network.site, network.cloud):  # Replies are lost, and then calls.
            network.cut(deaf)
            workload.await_commits(100)
            network.mend()
            mirror.await_acknowledgement(agent.running)

        network.cut()
        agent.running.wait_until(lambda: agent.row()["state"] == "offline", "the server to give up")
        # The lease, and the agent's turn to commit, are free again.
        tarn.sql(
            "CALL system.rewrite_data_files('public.items', options => map('rewrite-all', 'true'))"
        )
        assert "is offline" in tarn.run("status", status=1).stdout
        network.mend()
    mirror.await_equal(agent.running)
    mirror.assert_verified()
    assert set(mirror.copies().values()) == {1}


@pytest.fixture
def gateway(agent, served):
    """A proxy between the agent and its server."""
    with FaultProxy(S3Access(served.url)) as proxy:
        agent.server_url = proxy.access.endpoint
        yield proxy


def test_calls_that_fail_are_lost_or_come_twice_double_nothing(gateway, agent, mirror, workload):
    agent.stream(mirror)
    with workload:
        # Most calls are of files, so each fault is also aimed at those that matter most.
        for call in ("commit", "write", "put"):
            for fault in Fault:
                armed = threading.Event()
                armed.set()

                def aim(_method, path, call=call, fault=fault, armed=armed):
                    if path.endswith(call) and armed.is_set():
                        armed.clear()
                        return fault
                    return None

                gateway.choose = aim
                agent.running.wait_until(lambda armed=armed: not armed.is_set(), f"a {call}")
                mirror.await_acknowledgement(agent.running)
        assert gateway.injected == dict.fromkeys(Fault, 3)
        gateway.choose, gateway.rate = None, 0.02
        agent.running.wait_until(lambda: gateway.injected.total() >= 30, "more faults")
        gateway.rate = 0
    mirror.await_equal(agent.running)
    assert set(mirror.copies().values()) == {1}


def test_a_gateways_own_error_is_not_taken_for_the_servers(gateway, agent, mirror, db, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    agent.stream(mirror)
    errors = [(504, b'{"code": "GatewayTimeout", "message": "too slow"}')]
    gateway.replace = lambda path: errors.pop() if errors and path.endswith("commit") else None
    db.execute("INSERT INTO t VALUES (1)")
    mirror.await_acknowledgement(agent.running)
    assert (errors, mirror.rows("public.t")) == ([], [(1,)])

    gateway.replace = lambda path: (413, b"<html>") if path.endswith("put") else None
    db.execute("INSERT INTO t VALUES (2)")
    trouble = "FROM system.mirrors WHERE last_error LIKE '%take larger bodies'"
    agent.running.wait_until(lambda: tarn.sql(trouble), "the fault to show")
    gateway.replace = None
    mirror.await_equal(agent.running)
    agent.running.wait_until(lambda: not tarn.sql(trouble), "the fault to go")
    assert mirror.copies() == {"public.t": 1}


def hold_next(gateway, call):
    """Returns an event that is set once such a call is held, and one that lets it through."""
    held, release = threading.Event(), threading.Event()

    def hold(_method, path):
        if path.endswith(call) and not held.is_set():
            held.set()
            release.wait(60)

    gateway.before = hold
    return held, release


def test_a_commit_that_arrives_after_a_restart_has_no_effect(gateway, agent, mirror, db, lake):
    db.execute("CREATE TABLE t (n int)", "ALTER TABLE t REPLICA IDENTITY FULL")
    agent.stream(mirror)
    held, release = hold_next(gateway, "commit")
    db.execute("INSERT INTO t VALUES (1)")
    assert held.wait(60)
    agent.running.kill()
    mirror.alter("PAUSE")
    agent.connect()
    mirror.await_acknowledgement(agent.running)
    before = lake.metadata_locations()

    count = len(gateway.requests)
    release.set()
    agent.running.wait_until(
        lambda: any(path.endswith("commit") for _, path in gateway.requests[count:-10]),
        "the late commit",
    )
    assert lake.metadata_locations() == before
    mirror.alter("RESUME")
    mirror.await_equal(agent.running)


def test_a_revoked_token_stops_a_commit_that_is_on_its_way(gateway, agent, mirror, db, tarn):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    agent.stream(mirror)
    held, release = hold_next(gateway, "commit")
    db.execute("INSERT INTO t VALUES (1)")
    assert held.wait(60)
    tarn.sql("ALTER AGENT site REVOKE TOKEN")
    release.set()
    assert agent.running.process.wait(30) == 1
    assert "it was revoked" in agent.running.output
    assert mirror.rows("public.t") == []
    assert agent.row()["state"] == "revoked"

    agent.token = tarn.sql("ALTER AGENT site NEW TOKEN")[0]["token"]
    mirror.await_equal(agent.connect())
    assert mirror.copies() == {"public.t": 1}


def test_a_second_agent_with_the_token_stands_by_and_takes_over(
    agent, served, mirror, workload, tarn
):
    agent.stream(mirror)
    first = agent.running
    assert agent.start().process.wait(30) == 1
    assert "another agent works in" in agent.running.output

    spare = Agent(tarn, served.url, {"db": mirror.url}, token=agent.token)
    spare.start().wait_until(lambda: "stands by" in spare.running.output, "it to wait")
    with workload:
        mirror.await_acknowledgement(first)
        first.stop()
        mirror.await_acknowledgement(spare.running)
    mirror.await_equal(spare.running)
    assert set(mirror.copies().values()) == {1}
