# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs clang-tidy on those sources of the release build that have not passed it as they are now.

It takes the sources as the build joins them, which spares it most of its reading. A source is known by its command and
by every file that the compiler read for it. Run by scripts/lint, after the build.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build/release"
STAMPS = Path(os.environ["CAIRN_DEV_CACHE"], "tidied")
# The build is made by GCC, whose warnings Clang neither knows in full nor needs to repeat.
TIDY = ["clang-tidy-22", "-p", str(BUILD), "--quiet", "--experimental-custom-checks", "--extra-arg=-w"]


def digest(data: bytes) -> str:
    """The same in every checkout."""
    return hashlib.sha256(data.replace(bytes(ROOT), b"<root>")).hexdigest()


@cache
def describe(name: str) -> str:
    path = (BUILD / name).resolve()
    return f"{path} {digest(path.read_bytes())}"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def stamp_of(unit: dict[str, str], settings: list[str]) -> Path:
    target = unit["command"].rpartition(" -o ")[2].partition(" -c ")[0]
    heading, *files = output("ninja", "-C", BUILD, "-t", "deps", target).strip().splitlines()
    if not heading.endswith("(VALID)"):
        sys.exit(f"The release build is not up to date: {heading}")
    inputs = sorted({describe(name.strip()) for name in files}, key=lambda line: line.removeprefix(str(ROOT)))
    return STAMPS / digest("\n".join([*settings, unit["command"], *inputs]).encode())


def tidy(source: str, stamp: Path) -> bool:
    passed = subprocess.run([*TIDY, source]).returncode == 0
    if passed:
        stamp.touch()
    return passed


def main() -> None:
    configurations = output("git", "ls-files", "--cached", "--others", "--exclude-standard", "*.clang-tidy").split()
    settings = [output(TIDY[0], "--version"), describe(__file__)]
    settings += [describe(str(ROOT / name)) for name in sorted(configurations)]
    units = json.loads((BUILD / "compile_commands.json").read_text())
    units = [unit for unit in units if "_autogen/" not in unit["file"] and "/qrc_" not in unit["file"]]
    stamps = [(unit["file"], stamp_of(unit, settings)) for unit in units]
    due = [(source, stamp) for source, stamp in stamps if os.environ.get("CAIRN_RECHECK") or not stamp.exists()]
    if same := len(stamps) - len(due):
        print(f"SAME   : clang-tidy: {same} of {len(stamps)} sources passed on the same inputs", flush=True)
    STAMPS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if not all(list(pool.map(lambda job: tidy(*job), due))):
            sys.exit(1)


if __name__ == "__main__":
    main()
