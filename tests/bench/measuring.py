# SPDX-License-Identifier: GPL-3.0-or-later
"""Times whole processes, and prints Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    peak_kib: int


def total_size(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


class Runner:
    """Runs commands with settings and caches of their own, and ends the program if one fails."""

    def __init__(self, cairnctl: Path, scratch: Path) -> None:
        self.cairnctl, self.scratch = cairnctl, scratch
        own = {f"XDG_{kind}_HOME": str(scratch / kind.lower()) for kind in ("CONFIG", "CACHE", "STATE")}
        self.environment = os.environ | own

    def run(self, *command: str | Path) -> Usage:
        # A direct child would report this process's peak RSS, PyTorch included, if that were above its own.
        report = self.scratch / "peak"
        timed = ["time", "--format=%M", f"--output={report}", *map(str, command)]
        start = time.perf_counter()
        result = subprocess.run(timed, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            sys.exit(f"{' '.join(timed[3:])} failed:\n{result.stdout}{result.stderr}")
        return Usage(seconds, int(report.read_text()))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))
