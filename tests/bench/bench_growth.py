# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures how Cairn's costs grow with ten times the input, and prints Markdown tables. Exits with 1 on a miss."""

import argparse
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import growth_data as make

GROWTH = 10
TARGET = 12
KEEP = 3
WORKS = ("scan", "prune plan", "budget plan", "apply", "undo")


class Shape(NamedTuple):
    fill: Callable[[Path, int], int]
    size: int  # at 1x


SHAPES = {
    "checkpoints": Shape(make.checkpoints, 2000),
    "companions": Shape(make.companions, 2000),
    "links": Shape(make.links, 2000),
    "pins": Shape(make.pins, 2000),
    "runs": Shape(make.runs, 100),
    "ranks": Shape(make.ranks, 100),
}


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


class Round(NamedTuple):
    """What was stopped at the limit, or needed something that was, is absent."""

    usage: dict[str, Usage]
    journal_mb: float | None


class Stopped(Exception):
    """A command reached the limit on its CPU time."""


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def files_in(folder: Path) -> set[Path]:
    return {path for path in folder.rglob("*.pt") if ".cairn" not in path.parts}


def allocated(paths: Iterable[Path]) -> int:
    return sum(512 * path.stat().st_blocks for path in paths)


def verdict(shape: str, measure: str, small: float | None, large: float | None) -> bool:
    """Prints a row, and returns whether it meets the target."""
    ratio = large / small if small and large else None
    met = ratio is not None and ratio <= TARGET
    figures = ("stopped" if value is None else f"{value:.3f}" for value in (small, large))
    row(shape, measure, *figures, "" if ratio is None else f"{ratio:.1f}", "met" if met else "**missed**")
    return met


class Bench:
    def __init__(self, cairnctl: Path, scratch: Path, repeats: int, limit: int) -> None:
        self.cairnctl, self.scratch, self.repeats, self.limit = cairnctl, scratch, repeats, limit
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}

    @contextmanager
    def fresh_folder(self) -> Iterator[Path]:
        """A folder to fill, with a home of its own so that nothing is remembered from an earlier round."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            self.environment["HOME"] = name
            # Deeper than Cairn climbs to find a run, since a random name may read as a checkpoint's.
            yield Path(name, "a/b/c/work")

    def empty_cache(self) -> None:
        """Or a command would be spared the validations that the one before it made."""
        shutil.rmtree(Path(self.environment["HOME"], ".cache"), ignore_errors=True)

    def limit_cpu(self) -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (self.limit, self.limit + 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def run(self, *arguments: str | Path) -> tuple[Usage, Any]:
        self.empty_cache()
        with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile() as output:
            # A direct child would report this process's peak, if that were above its own.
            command = ["time", "--quiet", "--format=%M", f"--output={report.name}", str(self.cairnctl)]
            command += [*map(str, arguments), "--json"]
            child = subprocess.Popen(command, stdout=output, env=self.environment, preexec_fn=self.limit_cpu)
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode == 128 + signal.SIGXCPU:
                raise Stopped
            if child.returncode:
                sys.exit(f"cairnctl {arguments[0]} exited with {child.returncode}")
            output.seek(0)
            return Usage(used.ru_utime + used.ru_stime, int(report.read()) * 1024 / 1e6), json.load(output)

    def round(self, shape: Shape, factor: int) -> Round:
        """Checks each answer too, since a command that did nothing would scale well."""
        usage: dict[str, Usage] = {}
        journal_mb = None
        with self.fresh_folder() as folder:
            count = shape.fill(folder, factor * shape.size)
            files = files_in(folder)
            prune = ("prune", folder, "--keep-last", str(KEEP), "--settle", "0")
            with suppress(Stopped):
                usage["scan"], scan = self.run("scan", folder)
                assert sum("val_loss" in c["metrics"] for r in scan["runs"] for c in r["checkpoints"]) == count
            with suppress(Stopped):
                usage["prune plan"], plan = self.run(*prune)
                assert len(plan["remove"]) >= count / 2
            with suppress(Stopped):
                usage["budget plan"], plan = self.run(*prune, "--free", str(allocated(files) // 2))
                assert plan["remove"] and not plan["short_bytes"]
            with suppress(Stopped):
                usage["apply"], _ = self.run(*prune, "--yes")
                assert len(files_in(folder)) <= len(files) / 2
                journal_mb = allocated(folder.rglob(".cairn/journal/**/*")) / 1e6
                usage["undo"], _ = self.run("undo", folder, "--settle", "0", "--yes")
                assert files_in(folder) == files
        return Round(usage, journal_mb)

    def measure(self, name: str) -> bool:
        """The sizes take turns, so that a change in the machine's load falls on both."""
        rounds: dict[int, list[Round]] = {1: [], GROWTH: []}
        for _ in range(self.repeats):
            for factor, done in rounds.items():
                done.append(self.round(SHAPES[name], factor))
        met = []
        for work in WORKS:
            small, large = ([each.usage[work] for each in done if work in each.usage] for done in rounds.values())
            for unit, field in (("CPU s", "seconds"), ("peak MB", "peak_mb")):
                figures = (min((getattr(used, field) for used in size), default=None) for size in (small, large))
                met.append(verdict(name, f"{work}, {unit}", *figures))
        met.append(verdict(name, "journal, MB", *(done[0].journal_mb for done in rounds.values())))
        return all(met)

    def latest(self) -> None:
        count = GROWTH * SHAPES["checkpoints"].size
        heading(f"Among {count:,} checkpoints", "CPU s", "Checkpoint files opened")
        with self.fresh_folder() as folder, tempfile.NamedTemporaryFile("r") as trace:
            make.checkpoints(folder, count)
            for flags in ([], ["--valid"]):
                work = f"`{' '.join(['latest', *flags])}`"
                try:
                    usage, _ = self.run("latest", folder, *flags)
                except Stopped:
                    row(work, "stopped", "")
                    continue
                strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=/^open", "-o", trace.name]
                command = [*strace, str(self.cairnctl), "latest", str(folder), *flags]
                self.empty_cache()
                subprocess.run(command, stdout=subprocess.DEVNULL, env=self.environment, check=True)
                opened = set(re.findall(r"model_\d+\.pt", Path(trace.name).read_text()))
                row(work, f"{usage.seconds:.3f}", f"{len(opened):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairnctl", type=Path, metavar="CAIRNCTL")
    parser.add_argument("--only", action="append", choices=[*SHAPES, "latest"], help="may be repeated")
    parser.add_argument("--scratch", type=Path, default=tempfile.gettempdir(), metavar="DIR", help="for the inputs")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="rounds (default: %(default)s)")
    parser.add_argument(
        "--limit", type=int, default=120, metavar="SECONDS", help="CPU time for one command (default: %(default)s)"
    )
    options = parser.parse_args()
    bench = Bench(options.cairnctl.resolve(), options.scratch.resolve(), max(options.repeats, 1), options.limit)
    wanted = options.only or [*SHAPES, "latest"]

    shapes = [name for name in SHAPES if name in wanted]
    if shapes:
        heading("Shape", "Measure", "1x", f"{GROWTH}x", "Ratio", f"Target: at most {TARGET}")
    missed = [name for name in shapes if not bench.measure(name)]
    if "latest" in wanted:
        bench.latest()
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
