#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Trains the tiny models whose runs are in resources/samples. Needs torch, transformers and accelerate; no network."""

from __future__ import annotations

import csv
import json
import os
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import torch
from torch import Tensor, nn
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

SAMPLES = Path(__file__).resolve().parent.parent / "resources" / "samples"
Data = tuple[Tensor, Tensor]


def spirals(count: int, seed: int) -> Data:
    """Three noisy spiral arms, with extra dimensions of pure noise for a model to memorise."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 3
    radius = 0.2 + torch.rand(count, generator=generator)
    angle = labels * 2.094 + 3.2 * radius + 0.55 * torch.randn(count, generator=generator)
    noise = 0.25 * torch.randn(count, 6, generator=generator)
    return torch.cat([torch.stack([radius * angle.cos(), radius * angle.sin()], 1), noise], 1), labels


TRAIN, VALID = spirals(384, 1), spirals(1500, 2)


def classifier(width: int) -> nn.Module:
    torch.manual_seed(0)
    model = nn.Sequential()
    model.add_module("embed", nn.Linear(8, width))
    model.add_module("act1", nn.GELU())
    model.add_module("hidden", nn.Linear(width, width))
    model.add_module("act2", nn.GELU())
    model.add_module("head", nn.Linear(width, 3))
    return model


def evaluate(model: nn.Module) -> tuple[float, float]:
    with torch.no_grad():
        logits = model(VALID[0])
    return float(nn.functional.cross_entropy(logits, VALID[1])), float((logits.argmax(1) == VALID[1]).float().mean())


def train(model: nn.Module, optimizer: torch.optim.Optimizer, steps: int) -> Iterator[tuple[int, int, float]]:
    """Yields the step, the epoch and the batch's loss after each update."""
    batches: list[Tensor] = []
    epoch = 0
    for step in range(1, steps + 1):
        if not batches:
            batches, epoch = list(torch.randperm(len(TRAIN[1])).chunk(4)), epoch + 1
        batch = batches.pop()
        loss = nn.functional.cross_entropy(model(TRAIN[0][batch]), TRAIN[1][batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield step, epoch, loss.item()


def overfitting_run(run: Path) -> None:
    """A plain loop with a CSV log. Its validation loss turns upwards, so the best is not the latest."""
    run.mkdir(parents=True)
    (run / "config.yaml").write_text("width: 64\noptimizer: adam\nlr: 0.002\n")
    model = classifier(64)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    best = float("inf")
    with (run / "log.csv").open("w", newline="") as file:
        log = csv.writer(file, lineterminator="\n")
        log.writerow(["step", "epoch", "train_loss", "val_loss", "val_acc"])
        for step, epoch, loss in train(model, optimizer, 960):
            if step % 4:
                continue
            val_loss, val_acc = evaluate(model)
            log.writerow([step, epoch, f"{loss:.5f}", f"{val_loss:.5f}", f"{val_acc:.4f}"])
            if epoch % 20 == 0:
                state = {"epoch": epoch, "step": step, "val_loss": val_loss, "model_state_dict": model.state_dict()}
                torch.save({**state, "optimizer_state_dict": optimizer.state_dict()}, run / f"epoch_{epoch:03}.pt")
                if val_loss < best:
                    best = val_loss
                    shutil.copyfile(run / f"epoch_{epoch:03}.pt", run / "best.pt")


def diverging_run(run: Path) -> None:
    """A JSON-lines log, and a warm-up that never ends: the learning rate grows until the weights are NaN."""
    (run / "checkpoints").mkdir(parents=True)
    model = classifier(48)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    with (run / "metrics.jsonl").open("w") as log:
        for step, _, loss in train(model, optimizer, 320):
            rate = optimizer.param_groups[0]["lr"] = 0.02 * 1.006**step * 1.5 ** max(0, step - 215)
            record = {"step": step, "loss": round(loss, 5), "lr": float(f"{rate:.4g}")}
            if step % 10 == 0:
                record["val_loss"], record["val_acc"] = (round(value, 5) for value in evaluate(model))
            if step % 2 == 0:
                print(json.dumps(record), file=log)
            if step % 40 == 0:
                state = {"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}
                torch.save(state, run / "checkpoints" / f"step_{step}.pt")


def crashed_run(run: Path) -> None:
    """Step folders in the legacy format, with what several kills and a full disk leave behind."""
    model = classifier(40)
    optimizer = torch.optim.AdamW(model.parameters(), lr=4e-3)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 400)
    best = float("inf")
    for step, epoch, loss in train(model, optimizer, 280):
        scheduler.step()
        if step % 40:
            continue
        folder = run / f"checkpoint-{step}"
        folder.mkdir(parents=True)
        files = {"model": "pytorch_model.bin", "optimizer": "optimizer.pt", "scheduler": "scheduler.pt"}
        for name, state in zip(files.values(), (model.state_dict(), optimizer.state_dict(), scheduler.state_dict())):
            torch.save(state, folder / name, _use_new_zipfile_serialization=False)
        eval_loss, accuracy = evaluate(model)
        metrics = {"train_loss": loss, "eval_loss": eval_loss, "eval_accuracy": accuracy}
        improved, best = eval_loss < best, min(best, eval_loss)
        stamp = {"step": step, "timestamp": (datetime(2026, 3, 2, 9) + timedelta(seconds=step)).isoformat()}
        record = {**stamp, "checkpoint_files": files, "current_epoch": epoch, "best_metric": best, "metrics": metrics}
        (folder / "training_state.json").write_text(json.dumps(record, indent=2))
        if improved and step < 280:
            shutil.copytree(folder, run / "best_model", dirs_exist_ok=True)
            info = {**stamp, "source_checkpoint": f"{run.name}/{folder.name}", "metrics": metrics}
            (run / "best_model" / "best_model_info.json").write_text(json.dumps(info, indent=2))

    unfinished = (run / "checkpoint-280").rename(run / "checkpoint-280-tmp")
    for name in ("training_state.json", "scheduler.pt"):
        (unfinished / name).unlink()
    os.truncate((unfinished / "optimizer.pt").rename(unfinished / "optimizer.pt.tmp"), 4096)
    shutil.copytree(run / "checkpoint-200", run / "checkpoint-200.backup")
    os.truncate(run / "checkpoint-80" / "pytorch_model.bin", 5000)


def language_run(run: Path) -> None:
    """The Hugging Face Trainer, teaching a small GPT-2 to continue arithmetic progressions."""

    def sequences(count: int, seed: int) -> list[dict[str, Tensor]]:
        generator = torch.Generator().manual_seed(seed)
        starts, strides = (
            torch.randint(32, (count, 1), generator=generator),
            torch.randint(1, 5, (count, 1), generator=generator),
        )
        return [{"input_ids": row, "labels": row} for row in (starts + strides * torch.arange(12)) % 32]

    torch.manual_seed(0)
    config = GPT2Config(vocab_size=32, n_positions=12, n_embd=24, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    arguments = TrainingArguments(
        output_dir=str(run),
        max_steps=400,
        learning_rate=6e-3,
        per_device_train_batch_size=16,
        logging_steps=5,
        eval_strategy="steps",
        eval_steps=20,
        save_steps=80,
        metric_for_best_model="eval_loss",
        report_to="none",
        use_cpu=True,
        disable_tqdm=True,
    )
    Trainer(GPT2LMHeadModel(config), arguments, train_dataset=sequences(640, 3), eval_dataset=sequences(64, 4)).train()


def main() -> None:
    for folder in ("classifier", "language"):
        shutil.rmtree(SAMPLES / folder, ignore_errors=True)
    os.chdir(SAMPLES)  # so that the trainers record relative paths
    torch.set_num_threads(1)
    overfitting_run(Path("classifier/overfit"))
    diverging_run(Path("classifier/diverged"))
    crashed_run(Path("classifier/crashed"))
    language_run(Path("language/tiny-gpt"))


if __name__ == "__main__":
    main()
