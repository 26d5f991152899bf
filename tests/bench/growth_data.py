# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes the inputs of bench_growth.py: very many files, each tiny but valid. It needs no PyTorch."""

import io
import json
import os
import struct
import zipfile
from collections.abc import Sequence
from pathlib import Path

LONG_AGO = 1_700_000_000
SAVES = 10  # where something other than their number grows
MARKED = 10  # one checkpoint in so many is pinned or linked to


def text(value: str) -> bytes:
    return b"X" + struct.pack("<I", len(value)) + value.encode()


def torch_file(name: str, value: float) -> bytes:
    """A state dict with one tensor of four elements, in the zip format of `torch.save`."""
    storage = b"(" + text("storage") + b"ctorch\nFloatStorage\n" + text("0") + text("cpu") + b"K\x04tQ"
    offset_shape_stride = b"K\x00K\x04\x85K\x01\x85"
    no_gradient_no_hooks = b"\x89ccollections\nOrderedDict\n)R"
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + offset_shape_stride + no_gradient_no_hooks + b"tR"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02}" + text(name) + tensor + b"s.")
        archive.writestr("archive/data/0", struct.pack("<f", value) * 4)
        archive.writestr("archive/version", "3\n")
    return file.getvalue()


def save(path: Path, step: int, tensor: str = "fc.weight") -> None:
    path.write_bytes(torch_file(tensor, step))
    os.utime(path, (LONG_AGO + step, LONG_AGO + step))


def start_run(run: Path, saves: int) -> Sequence[int]:
    """Writes a log whose loss is lowest halfway, and returns the steps to save at."""
    steps = range(10, 10 * saves + 1, 10)
    (run / "checkpoints").mkdir(parents=True)
    rows = (f"{step},{1 + abs(step / steps[-1] - 0.5):.6f}\n" for step in steps)
    (run / "metrics.csv").write_text("step,val_loss\n" + "".join(rows))
    return steps


# Each shape fills a new folder, and returns how many checkpoints a scan should find there.


def checkpoints(run: Path, count: int) -> int:
    for step in start_run(run, count):
        save(run / f"checkpoints/model_{step}.pt", step)
    return count


def companions(run: Path, count: int) -> int:
    for step in start_run(run, count):
        save(run / f"checkpoints/model_{step}.pt", step)
        save(run / f"checkpoints/optim_{step}.pt", step, "exp_avg")
    return count


def marked(run: Path) -> list[Path]:
    return [path.relative_to(run) for path in sorted((run / "checkpoints").iterdir())[::MARKED]]


def links(run: Path, count: int) -> int:
    checkpoints(run, count)
    for index, target in enumerate(marked(run)):
        (run / f"milestone-{index}").symlink_to(target)
    return count


def pins(run: Path, count: int) -> int:
    checkpoints(run, count)
    (run / ".cairn").mkdir()
    state = {"version": 1, "pins": [{"path": str(path)} for path in marked(run)]}
    (run / ".cairn/pins.json").write_text(json.dumps(state))
    return count


def runs(root: Path, count: int) -> int:
    return sum(checkpoints(root / f"run-{index}", SAVES) for index in range(count))


def ranks(run: Path, count: int) -> int:
    """DeepSpeed's saves under ZeRO-3, where each rank writes two files."""
    for step in start_run(run, SAVES):
        folder = run / f"checkpoints/global_step{step}"
        folder.mkdir()
        for rank in range(count):
            save(folder / f"zero_pp_rank_{rank}_mp_rank_00_model_states.pt", step)
            save(folder / f"zero_pp_rank_{rank}_mp_rank_00_optim_states.pt", step, "exp_avg")
        os.utime(folder, (LONG_AGO + step, LONG_AGO + step))
        (run / "checkpoints/latest").write_text(folder.name)
    return SAVES
