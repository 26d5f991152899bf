# SPDX-License-Identifier: GPL-3.0-or-later
"""Times scanning, history, listing, validating and comparing beside their peers, and prints Markdown tables."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import reading_data as make
import tensorboard_data_server
import torch

Command = Sequence[str | Path]
PYTHON = (sys.executable, Path(__file__).with_name("reading_peers.py"))
SCALES = (0.1, 1, 10)


def run(command: Command) -> float:
    """Starts with an empty cache folder, in which no validation is remembered."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | {"XDG_CACHE_HOME": cache}, check=True)
        return time.perf_counter() - start


def load_in_data_server(folder: Path) -> float:
    """The time until TensorBoard's server has read the folder, which leaves out serving it."""
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", "--host=127.0.0.1", "--port=0"]
    command += ["--reload=once", "--verbose", "--samples-per-plugin=scalars=all"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        loaded = any("Finished load cycle" in line for line in server.stderr or ())
        seconds = time.perf_counter() - start
        server.kill()
    if not loaded:
        sys.exit("TensorBoard's data server did not load the events")
    return seconds


def evict(file: Path) -> None:
    with file.open("rb") as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run_cold(file: Path, command: Command) -> float:
    evict(file)
    return run(command)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


class Bench:
    def __init__(self, cairnctl: Path, data: Path, repeats: int) -> None:
        self.cairnctl, self.data, self.repeats = cairnctl, data, repeats

    def answer(self, *arguments: str | Path) -> Any:
        """An untimed run, which also warms the page cache."""
        return json.loads(subprocess.check_output([self.cairnctl, *arguments, "--json"]))

    def race(
        self,
        work: str,
        arguments: Command,
        peers: dict[str, Callable[[], float]],
        timer: Callable[[Command], float] = run,
    ) -> None:
        """Takes turns, so that a change in the machine's load falls on all. A slow peer stops after ten seconds."""
        os.sync()  # or writing out the new data would be timed too
        own: list[float] = []
        others: dict[str, list[float]] = {name: [] for name in peers}
        for _ in range(self.repeats):
            own.append(timer([self.cairnctl, *arguments]))
            for name, peer in peers.items():
                if sum(others[name]) < 10:
                    others[name].append(peer())
        seconds = statistics.median(own)
        for name, times in others.items():
            theirs = statistics.median(times)
            row(work, f"{seconds:.3f}", name, f"{theirs:.3f}", f"{theirs / seconds:.2f}")

    def has_room(self, work: str, gigabytes: float) -> bool:
        """The files must stay in the page cache beside a peer that loads them whole."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fits = 2.2 * gigabytes * make.GB < min(memory, shutil.disk_usage(self.data).free)
        if not fits:
            row(work, "too large for this machine", "", "", "")
        return fits

    def scan(self, scale: float) -> None:
        count = round(500 * scale)
        folder = make.runs(self.data, count)
        found = self.answer("scan", folder)["runs"]
        assert sum("eval_loss" in c["metrics"] for r in found for c in r["checkpoints"]) == 20 * count
        for flags in ([], ["--json"]):
            work = " ".join([f"Scan {count:,} runs", *(f"`{flag}`" for flag in flags)])
            self.race(work, ["scan", folder, *flags], {"`du -s`": lambda: run(["du", "-s", folder])})

    def history(self, scale: float) -> None:
        count = round(200_000 * scale)
        folder = make.events(self.data, count)
        assert sum(map(len, self.answer("history", folder)["series"].values())) == count
        peers: dict[str, Callable[[], float]] = {"TensorBoard's data server": lambda: load_in_data_server(folder)}
        self.race(f"History of {count:,} scalars `--json`", ["history", folder, "--json"], peers)

    def listing(self, scale: float) -> None:
        if self.has_room(work := f"List {scale:g} GB", scale):
            file = make.weights(self.data, scale)
            assert len(self.answer("inspect", file)["tensors"]) == round(300 * scale)
            self.race(work, ["inspect", file], {"`torch.load(mmap=True)`": lambda: run([*PYTHON, "list", file])})

    def validate(self, scale: float) -> None:
        # Where ten times the size does not fit in memory, the largest file that was listed shows the trend.
        for size in (4 * scale, scale) if scale > 1 else (4 * scale,):
            if self.has_room(work := f"Validate {size:g} GB", size):
                file = make.weights(self.data, size)
                run(["cat", file])
                assert self.answer("validate", file)["results"][0]["verdict"] == "ok"
                peers: dict[str, Callable[[], float]] = {
                    "`cat`": partial(run, ["cat", file]),
                    "`--engine libtorch`": partial(run, [self.cairnctl, "validate", file, "--engine", "libtorch"]),
                    "`torch.load`, `isfinite`": partial(run, [*PYTHON, "validate", file]),
                }
                self.race(work, ["validate", file], peers)
                return

    def compare(self, scale: float) -> None:
        if self.has_room(work := f"Compare two of {4 * scale:g} GB", 8 * scale):
            files = [make.weights(self.data, 4 * scale, version) for version in (0, 1)]
            run(["cat", *files])
            assert not any(tensor["equal"] for tensor in self.answer("compare", *files)["tensors"])
            peers: dict[str, Callable[[], float]] = {
                "`cat` of both": lambda: run(["cat", *files]),
                "`--engine libtorch`": lambda: run([self.cairnctl, "compare", *files, "--engine", "libtorch"]),
                "PyTorch, mapped and in chunks": lambda: run([*PYTHON, "chunks", *files]),
                "plain PyTorch": lambda: run([*PYTHON, "compare", *files]),
            }
            self.race(work, ["compare", *files], peers)

    def small(self) -> None:
        files = [make.weights(self.data, 0.04, version) for version in range(6)]
        run(["cat", *files])
        self.race("Validate six of 40 MB", ["validate", *files], {"`cat`": partial(run, ["cat", *files])})

    def cold(self) -> None:
        file = make.weights(self.data, 4)
        readers: dict[str, Command] = {
            "`cat`": ["cat", file],
            "`dd bs=16M iflag=direct`": ["dd", f"if={file}", "bs=16M", "iflag=direct", "status=none"],
        }
        peers: dict[str, Callable[[], float]] = {name: partial(run_cold, file, way) for name, way in readers.items()}
        self.race("Validate 4 GB, not in the cache", ["validate", file], peers, partial(run_cold, file))

    def far(self) -> None:
        """As on a network disk."""
        library = self.data / "delaying.so"
        source = Path(__file__).resolve().parents[1] / "system/delaying.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", library, source], check=True)

        def delayed(command: Command) -> float:
            return run(["env", f"LD_PRELOAD={library}", "CALL_DELAY=500", *command])

        folder, file = make.runs(self.data, 100), make.weights(self.data, 0.4)
        work = "Scan 100 runs, at 0.5 ms a call"
        self.race(work, ["scan", folder], {"`du -s`": partial(delayed, ["du", "-s", folder])}, delayed)
        run(["cat", file])
        few = partial(delayed, [self.cairnctl, "validate", file, "--threads", "2"])
        self.race("Validate 0.4 GB, at 0.5 ms a call", ["validate", file], {"`--threads 2`": few}, delayed)

    def memory(self) -> None:
        heading("Peak memory, MB", "`validate`", "`compare`", "`inspect --stats`")
        for name, file in {
            "0.4 GB": make.weights(self.data, 0.4),
            "4 GB": make.weights(self.data, 4),
            "2 GB in one tensor": make.weights(self.data, 2, tensors=1),
        }.items():
            peaks = []
            for arguments in (["validate", file], ["compare", file, file], ["inspect", "--stats", file]):
                # A direct child would report this process's peak, PyTorch included, if that were above its own.
                with tempfile.NamedTemporaryFile("r") as report:
                    run(["time", "--format=%M", f"--output={report.name}", self.cairnctl, *map(str, arguments)])
                    peaks.append(f"{int(report.read()) * 1024 / 1e6:.0f}")
            row(name, *peaks)

    def calls(self) -> None:
        heading("Command", "System calls on files", "Bytes read from the input")
        folder, file = make.runs(self.data, 500), make.weights(self.data, 1)
        commands: dict[str, Command] = {
            "`du -s` on 500 runs": ["du", "-s", folder],
            "`cairnctl scan` on them": [self.cairnctl, "scan", folder],
            "`cairnctl inspect` on 1 GB": [self.cairnctl, "inspect", file],
        }
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as traces:
                run(["strace", "-ff", "-y", "-s0", "-e", "trace=%file,%desc", "-o", f"{traces}/trace", *command])
                calls = [line for trace in Path(traces).iterdir() for line in trace.open() if str(self.data) in line]
            read = sum(int(found[1]) for line in calls if (found := re.match(r"p?read.* = (\d+)$", line)))
            row(name, f"{len(calls):,}", f"{read:,}")


def main() -> None:
    timed = {"scan": Bench.scan, "history": Bench.history, "list": Bench.listing}
    timed |= {"validate": Bench.validate, "compare": Bench.compare}
    fixed = {"small": Bench.small, "cold": Bench.cold, "far": Bench.far}
    counted = {"memory": Bench.memory, "calls": Bench.calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairnctl", type=Path, metavar="CAIRNCTL")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "build/bench-data/reading")
    parser.add_argument("--only", action="append", choices=[*timed, *fixed, *counted], help="may be repeated")
    parser.add_argument("--scale", action="append", type=float, help=f"may be repeated (default: {SCALES})")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs (default: %(default)s)")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.cairnctl.resolve(), options.data.resolve(), max(options.repeats, 1))
    os.environ["XDG_CACHE_HOME"] = str(bench.data / "cache")
    wanted = options.only or [*timed, *fixed, *counted]

    libtorch = bench.answer("devices")["libtorch"]
    print(f"{len(os.sched_getaffinity(0))} cores, LibTorch {libtorch}; peers with PyTorch {torch.__version__}")
    heading("Work", "Cairn, s", "Peer", "Peer, s", "Peer / Cairn")
    for name, measure in timed.items():
        for scale in (options.scale or SCALES) if name in wanted else ():
            measure(bench, scale)
    for name, count in (fixed | counted).items():
        if name in wanted:
            count(bench)


if __name__ == "__main__":
    main()
