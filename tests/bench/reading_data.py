# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes the inputs of bench_reading.py. What is there already is used again."""

import json
import math
import shutil
import struct
from collections.abc import Callable
from pathlib import Path

import google_crc32c
import torch

GB = 10**9
TAGS = [f"{split}/{name}" for split in ("train", "val") for name in ("loss", "accuracy", "precision", "recall", "f1")]


def once(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        draft = path.with_name("draft")
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
        draft.parent.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(path)
    return path


def runs(data: Path, count: int) -> Path:
    """Hugging Face runs, each with 20 checkpoints of 7 files. The weights are empty: a scan reads none."""

    def make(root: Path) -> None:
        for run in range(count):
            history = []
            for step in range(500, 10001, 500):
                folder = root / f"run-{run}" / f"checkpoint-{step}"
                folder.mkdir(parents=True)
                where = {"epoch": step / 2000, "step": step}
                loss = 2 / math.log(step) + run / 1e4
                history.append({"loss": loss, "grad_norm": 1.5, "learning_rate": 5e-5, **where})
                history.append({"eval_loss": 1.1 * loss, "eval_accuracy": 1 - loss, **where})
                state = {"global_step": step, "max_steps": 10000, "log_history": history, "best_metric": 1.1 * loss}
                state["best_model_checkpoint"] = folder.name
                (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))
                (folder / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_size": 768}))
                for name in ("model.safetensors", "optimizer.pt", "scheduler.pt", "rng_state.pth", "training_args.bin"):
                    (folder / name).touch()

    return once(data / f"runs-{count}", make)


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | 2, len(payload)]) + payload


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def with_crc(payload: bytes) -> bytes:
    crc = google_crc32c.value(payload)
    return payload + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def events(data: Path, scalars: int) -> Path:
    """A run with one event file, in which each scalar has a record of its own, as PyTorch's SummaryWriter writes."""

    def make(root: Path) -> None:
        root.mkdir()
        torch.save({"fc.weight": torch.ones(4)}, root / "step_0.pt")
        with (root / "events.out.tfevents.1700000000.bench").open("wb") as file:
            for index in range(scalars):
                step, tag = divmod(index, len(TAGS))
                value = field(1, TAGS[tag].encode()) + struct.pack("<Bf", 0x15, 1 / math.log(index + 2))
                event = struct.pack("<BdB", 0x09, 1.7e9 + step, 0x10) + varint(step) + field(5, field(1, value))
                file.write(with_crc(struct.pack("<Q", len(event))) + with_crc(event))

    return once(data / f"events-{scalars}", make)


def weights(data: Path, gigabytes: float, version: int = 0, tensors: int = 0) -> Path:
    """A float32 state dict, by default of 300 tensors for each GB. Two versions differ a little in every element."""
    count = tensors or round(300 * gigabytes)

    def make(path: Path) -> None:
        torch.manual_seed(0)
        noise = torch.randn(int(gigabytes * GB / 4 / count)).mul_(0.02)
        if version:
            noise.add_(torch.randn_like(noise), alpha=version / 1000)
        torch.save({f"layers.{index}.weight": noise + index / 1e6 for index in range(count)}, path)

    # Each is alone in its folder, so that it is in no run.
    return once(data / f"weights-{gigabytes:g}-{count}-{version}" / "weights.pt", make)
