# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures shrinking beside plain packing, archiving beside rclone, and what a cast does to a model's loss."""

import argparse
import os
import shutil
import statistics
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measuring import Runner, Usage, files_under, print_heading, print_row, total_size

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))
from s3server import s3_server  # noqa: E402

APPLY = ("--settle", "0", "--yes")
SHRINK = ("--keep-last", "1", "--shrink", "--permanent", *APPLY)
MODEL = "distilbert/distilgpt2"


def median_of(usages: Sequence[Usage]) -> float:
    return statistics.median(usage.seconds for usage in usages)


def thin(runner: Runner, series: Path, verb: str, options: Sequence[str]) -> tuple[Usage, float]:
    """Also returns what the checkpoints that were changed now take, with Cairn's state, as a share of their size."""
    shutil.rmtree(runner.environment["XDG_CACHE_HOME"], ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=runner.scratch) as name:
        run = Path(shutil.copytree(series, Path(name, "run")))
        originals = files_under(run)
        before = total_size(originals)
        usage = runner.run(runner.cairnctl, verb, run, *options)
        untouched = total_size([path for path in originals if path.exists()])
        return usage, (total_size(files_under(run)) - untouched) / (before - untouched)


def report_shrinking(runner: Runner, series: Path, repeats: int) -> None:
    ways = {
        "compress --format pack": ("compress", ("--format", "pack", *APPLY)),
        "prune --shrink": ("prune", SHRINK),
        "prune --shrink --dtype bfloat16": ("prune", ("--dtype", "bfloat16", *SHRINK)),
    }
    rounds = [[thin(runner, series, *way) for way in ways.values()] for _ in range(repeats)]
    packing = median_of([results[0][0] for results in rounds])
    print_heading(
        f"Shrinking {series.name}", "Command", "Size after", "Seconds", "Speed / packing's", "Peak memory, MB"
    )
    for name, results in zip(ways, zip(*rounds)):
        usages = [usage for usage, _ in results]
        seconds, peak = median_of(usages), max(usage.peak_kib for usage in usages) * 1024 / 1e6
        print_row(f"`{name}`", f"{results[0][1]:.1%}", f"{seconds:.2f}", f"{packing / seconds:.2f}", f"{peak:.0f}")


def transfer(runner: Runner, checkpoints: int, megabytes: int, target: str) -> tuple[float, float]:
    """The seconds of Cairn and of rclone for the same files. `target` is spelled as rclone does."""
    with tempfile.TemporaryDirectory(dir=runner.scratch) as name:
        run = Path(name, "run")
        run.mkdir()
        for step in range(1, checkpoints + 1):
            (run / f"step_{step}.pt").write_bytes(os.urandom(megabytes * 10**6))
        os.sync()
        peer = runner.run("rclone", "copy", run, f"{target}/peer").seconds
        peer += runner.run("rclone", "check", "--download", run, f"{target}/peer").seconds
        os.sync()
        place = f"{target}/own" if target.startswith("/") else f"rclone:{target}/own"
        own = runner.run(runner.cairnctl, "archive", run, "--to", place, "--force", *APPLY).seconds
        if any(run.glob("step_*")):
            sys.exit("cairnctl did not archive all the files")
        runner.run("rclone", "purge", target)
        return own, peer


def report_archiving(runner: Runner, repeats: int) -> None:
    print_heading("Archiving", "Work", "Cairn, s", "`rclone copy` and `check --download`, s", "Cairn / rclone")
    with s3_server(runner.scratch) as environment:
        runner.environment = environment | {name: path for name, path in runner.environment.items() if "XDG_" in name}
        for kind, target in (("S3", "t:test/bench"), ("a folder", str(runner.scratch / "cold"))):
            for checkpoints, megabytes in ((4, 250), (100, 5)):
                rounds = [transfer(runner, checkpoints, megabytes, target) for _ in range(repeats)]
                own, peer = (statistics.median(times) for times in zip(*rounds))
                print_row(
                    f"{checkpoints} of {megabytes} MB, to {kind}", f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.2f}"
                )


def report_loss(runner: Runner) -> None:
    """Fine-tunes on Python's standard library, and scores on modules that it was not trained on."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    steps, length = 60, 128
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))

    def batches(files: Sequence[Path], count: int) -> torch.Tensor:
        tokens = [token for file in files for token in tokenizer(" ".join(file.read_text().split())[:2500]).input_ids]
        return torch.tensor(tokens[: count * 2 * length]).view(count, 2, length)

    torch.manual_seed(0)
    training, held_out = batches(modules[0::2], steps), batches(modules[1::2], 16)
    model = AutoModelForCausalLM.from_pretrained(MODEL)

    def loss_of(weights: dict[str, torch.Tensor]) -> float:
        model.load_state_dict(weights)
        with torch.no_grad():
            return statistics.mean(model.eval()(batch, labels=batch).loss.item() for batch in held_out)

    untrained = loss_of(model.state_dict())
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5)
    for batch in training:
        optimizer.zero_grad()
        model(batch, labels=batch).loss.backward()
        optimizer.step()
    saved = runner.scratch / "tuned.pt"
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, saved)
    tuned = loss_of(model.state_dict())

    print_heading(f"{MODEL} after {steps} steps, from a loss of {untrained:.4f}", "Weights", "Size", "Loss", "Change")
    print_row("as saved", "100%", f"{tuned:.5f}", "")
    for dtype in ("float32", "float16", "bfloat16"):
        with tempfile.TemporaryDirectory(dir=runner.scratch) as name:
            for step in (1, 2):
                shutil.copyfile(saved, Path(name, f"step_{step}.pt"))
            runner.run(runner.cairnctl, "prune", name, "--dtype", dtype, *SHRINK)
            share = (total_size(files_under(Path(name))) - saved.stat().st_size) / saved.stat().st_size
            runner.run(runner.cairnctl, "restore", name, *APPLY)
            loss = loss_of(torch.load(Path(name, "step_1.pt"))["model"])
            print_row(f"shrunk, as {dtype}", f"{share:.1%}", f"{loss:.5f}", f"{loss - tuned:+.5f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairnctl", type=Path, metavar="CAIRNCTL")
    parser.add_argument("series", type=Path, metavar="RUN", help="a folder of checkpoints with optimizer state")
    parser.add_argument("--only", choices=("shrink", "archive", "loss"))
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="(default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-freeing-", dir=options.scratch.resolve()) as scratch:
        runner = Runner(options.cairnctl.resolve(), Path(scratch))
        if options.only in (None, "shrink"):
            report_shrinking(runner, options.series, options.repeats)
        if options.only in (None, "archive"):
            report_archiving(runner, options.repeats)
        if options.only in (None, "loss"):
            report_loss(runner)


if __name__ == "__main__":
    main()
