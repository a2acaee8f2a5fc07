"""The demo, the benchmarks and the layer check still work."""

import re
import subprocess
import sys
from itertools import takewhile

import pytest

from harness.console import Api
from harness.system import ROOT, wait_until


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_the_demo_ends_equal_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = python("scripts/lib/demo.py")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("equal checksums") == 3
    assert "equals its query" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_kept_demo_gives_a_login_to_the_console_of_the_live_shop(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-u", ROOT / "scripts/lib/demo.py", "--keep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            login = re.search(r"Address: +(\S+)\s+User: +(\S+)\s+Password: +(\S+)", shown)
            assert login, shown
            api = Api(*login.groups())
            wait_until(lambda: any(api.call("history", mirror="shop")["rate"]), "changes to flow")
            assert api.rows("SELECT count(*) > 0 FROM public.orders") == [["true"]]
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_mirror_benchmarks_run_at_a_tiny_size():
    options = ("--rows=5000", "--large-rows=0", "--runs=1")
    result = python("-m", "bench", "copy", "backlog", "memory", *options)
    assert result.returncode == 0, result.stderr
    names = [line.split()[0] for line in result.stdout.splitlines()[1:]]
    assert names == ["copy", "backlog", "memory", "memory", "memory"]


def test_the_mysql_benchmark_runs_at_a_tiny_size():
    result = python("-m", "bench", "mysql", "--rows=5000", "--runs=1")
    assert result.returncode == 0, result.stderr
    assert "5,000 rows: Tarn" in result.stdout
    assert "changes: Tarn" in result.stdout


def test_the_files_benchmark_runs_at_a_tiny_size():
    result = python("-m", "bench", "files", "--bucket-files=60", "--runs=1")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("60 files: Tarn") == 2


@pytest.mark.spark
def test_the_queue_benchmark_runs_at_a_tiny_size():
    result = python("-m", "bench", "queue", "--bucket-files=20", "--runs=1")
    assert result.returncode == 0, result.stderr
    assert "20 files, 20,000 rows" in result.stdout


def test_the_refresh_benchmark_runs_at_a_tiny_size():
    result = python("-m", "bench", "refresh", "--refresh-rows=20000", "--runs=1")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("its speed") == 4


def test_the_plan_benchmark_runs_at_a_tiny_size():
    result = python("-m", "bench", "plan", "--files=300", "--runs=1")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("100 of 300 files") == 6


@pytest.mark.spark
def test_the_maintenance_benchmarks_run_at_a_tiny_size(tmp_path):
    plot = tmp_path / "soak.svg"
    options = ("--small-files=6", "--rows=5000", "--rate=500", "--seconds=3", "--tables=1,4")
    names = ("compact", "fresh", "churned", "agent", "soak")
    result = python("-m", "bench", *names, *options, "--runs=1", f"--plot={plot}")
    assert result.returncode == 0, result.stderr
    assert {line.split()[0] for line in result.stdout.splitlines()[1:]} == set(names)
    assert "write amplification" in result.stdout
    assert "<polyline" in plot.read_text()


@pytest.mark.parametrize(
    ("folder", "header", "allowed"),
    [
        ("write", '"scan/reader.h"', True),
        ("scan", '"write/data_writer.h"', False),
        ("table", '"catalog/lake.h"', False),
        ("table", '"../catalog/lake.h"', False),
        ("delta", '"iceberg/table.h"', False),
        ("engine", "<duckdb.hpp>", True),
        ("sql", "<duckdb/main/connection.hpp>", False),
        ("misc", "<string>", False),
    ],
)
def test_the_layer_check(folder, header, allowed, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "file.cc").write_text(f"#include {header}\n")
    result = python("scripts/lib/layers.py", tmp_path)
    assert (result.returncode == 0) == allowed
    assert allowed or f"{folder}/file.cc" in result.stderr
