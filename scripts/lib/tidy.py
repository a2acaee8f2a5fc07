"""Runs clang-tidy on files that have not passed before. Usage: tidy.py CACHE_FOLDER [FILE...]

A pass is remembered under a hash of the tool, its settings, the compile command, and the content of
the file and of every project header that it reaches. Other headers belong to pinned packages,
whose folder is part of the command.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
CLANG_TIDY = Path(os.environ["TARN_LINT_HOME"], "bin", "clang-tidy")
CLANG = CLANG_TIDY.with_name("clang++-22")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)


@functools.cache
def project_includes(file: Path) -> list[Path]:
    folders = (file.parent, ROOT / "src", ROOT / "tests" / "unit")
    paths = (folder / name for name in INCLUDE.findall(file.read_text()) for folder in folders)
    return [path.resolve() for path in paths if path.is_file()]


def fingerprint(file: Path, command: str) -> str:
    inputs = [file]
    for reached in inputs:
        inputs += [path for path in project_includes(reached) if path not in inputs]
    inputs += [p for folder in file.parents if (p := folder / ".clang-tidy").exists()]
    digest = hashlib.sha256(f"{CLANG_TIDY} {command.replace(str(ROOT), '')}".encode())
    for path in inputs:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def precompile(command: str, output: Path) -> list[str]:
    """Compiles the common headers, and returns the flags with which clang-tidy uses them."""
    # Clang must read the standard library of the pinned GCC, not this machine's.
    toolchain = Path(shlex.split(command)[0]).parents[1]
    sysroot = toolchain / "x86_64-conda-linux-gnu" / "sysroot"
    flags = [f"--gcc-toolchain={toolchain}", f"--sysroot={sysroot}"]
    flags += ["-O0", "-fPIC"]  # These must be the same in the header and in every file.
    options = ["--target=x86_64-conda-linux-gnu", "-std=c++20", "-DNDEBUG"]
    options += [f"-isystem{toolchain}/include", "-fpch-instantiate-templates", "-xc++-header"]
    header = ROOT / "cmake" / "common_headers.h"
    subprocess.run([CLANG, *flags, *options, header, "-o", output], check=True)
    return [*flags, "-include-pch", str(output)]


def check(file: Path, flags: list[str], passed: Path) -> bool:
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", BUILD, *(f"--extra-arg={flag}" for flag in flags), file],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    passed.touch()
    return True


def main(cache: Path, names: list[str]) -> int:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    # Headers are checked through the files that include them.
    files = [Path(n).resolve() for n in names if not n.endswith(".h")] if names else list(commands)
    if unknown := [str(file) for file in files if file not in commands]:
        sys.exit(f"error: not part of the build: {', '.join(unknown)}")
    cache.mkdir(parents=True, exist_ok=True)
    marks = {file: cache / fingerprint(file, commands[file]) for file in files}
    files = [file for file in files if not marks[file].exists()]
    if not files:
        return 0
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        flags = precompile(commands[files[0]], Path(folder, "common.pch"))
        results = list(pool.map(lambda file: check(file, flags, marks[file]), files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
