#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Trains the sweep and the painter in resources/samples. Needs what make_samples.py does, TensorBoard and Pillow."""

from __future__ import annotations

import itertools
import os
import shutil
from pathlib import Path

import torch
from make_samples import SAMPLES, TRAIN, VALID, Data
from PIL import Image
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

LAYERS = {"embed": 0, "hidden": 2, "head": 4}
SIDE = 48


def close(writer: SummaryWriter, run: Path) -> None:
    """Takes the host's name out of that of the event file."""
    writer.close()
    (events,) = run.glob("events.*")
    events.rename(run / (".".join(events.name.split(".")[:4]) + ".trainer.0"))


def scores(model: nn.Module, data: Data) -> dict[str, float]:
    logits, labels = model(data[0]), data[1]
    right = (logits.argmax(1) == labels).float()
    chances = logits.softmax(1)
    measures = {
        "loss": nn.functional.cross_entropy(logits, labels),
        "accuracy": right.mean(),
        "confidence": chances.max(1).values.mean(),
        "entropy": -(chances * logits.log_softmax(1)).sum(1).mean(),
    }
    measures |= {f"recall_arm{arm}": right[labels == arm].mean() for arm in range(3)}
    return {name: float(value) for name, value in measures.items()}


def gauges(model: nn.Sequential) -> dict[str, float]:
    values = {}
    for name, index in LAYERS.items():
        weight, bias = model[index].parameters()
        assert weight.grad is not None
        values[f"gradients/{name}_norm"] = float(weight.grad.norm())
        values[f"gradients/{name}_max"] = float(weight.grad.abs().max())
        values[f"weights/{name}_norm"] = float(weight.norm())
        values[f"weights/{name}_bias_norm"] = float(bias.norm())
        values[f"activations/{name}_std"] = float(model[: index + 1](TRAIN[0]).std())
    return values


def trial(run: Path, rate: float, optimizer_name: str, seed: int) -> None:
    steps, width = 400, 16
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(8, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 3))
    optimizer: torch.optim.Optimizer = torch.optim.Adam(model.parameters(), rate)
    if optimizer_name == "sgd":
        optimizer = torch.optim.SGD(model.parameters(), rate, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    writer = SummaryWriter(str(run))
    (run / "config.yaml").write_text(f"lr: {rate}\noptimizer: {optimizer_name}\nseed: {seed}\nwidth: {width}\n")
    for step in range(1, steps + 1):
        batch = torch.randperm(len(TRAIN[1]))[:96]
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(TRAIN[0][batch]), TRAIN[1][batch]).backward()
        optimizer.step()
        schedule.step()
        logged: dict[str, float] = {}
        with torch.no_grad():
            if step % 10 == 0:
                on_batch = scores(model, (TRAIN[0][batch], TRAIN[1][batch]))
                logged |= {f"train/{name}": value for name, value in on_batch.items()}
            if step % 20 == 0:
                logged |= {f"val/{name}": value for name, value in scores(model, VALID).items()}
                logged |= gauges(model) | {"train/lr": float(schedule.get_last_lr()[0])}
        for tag, value in logged.items():
            writer.add_scalar(tag, value, step)
        if step % 100 == 0:
            torch.save({"step": step, "model": model.state_dict()}, run / f"step_{step}.pt")
    close(writer, run)


def pictures(places: Tensor) -> dict[str, Tensor]:
    x, y = places.unbind(1)
    radius, angle = places.norm(dim=1), torch.atan2(y, x)

    def painted(mask: Tensor, inside: list[float], outside: list[float]) -> Tensor:
        return torch.where(mask[:, None], torch.tensor(inside), torch.tensor(outside))

    return {
        "flower": painted(radius < 0.55 + 0.25 * (5 * angle).cos(), [0.9, 0.3, 0.5], [0.85, 0.95, 0.85]),
        "moon": painted((radius < 0.7) & ((x - 0.3).hypot(y + 0.15) > 0.55), [1.0, 0.9, 0.5], [0.1, 0.12, 0.3]),
        "waves": painted((8 * y + 1.5 * (5 * x).sin()).sin() > 0, [0.1, 0.45, 0.8], [0.85, 0.95, 1.0]),
    }


def painter(run: Path) -> None:
    """Learns to paint a picture for each prompt. Like most generative training, it has no validation score."""
    torch.manual_seed(0)
    places = torch.cartesian_prod(*[torch.linspace(-1, 1, SIDE)] * 2).flip(1)
    targets = pictures(places)
    wanted = torch.cat(list(targets.values()), 1)
    features = torch.cat([wave(places * pitch) for pitch in (2, 4, 8) for wave in (torch.sin, torch.cos)], 1)
    model = nn.Sequential(nn.Linear(12, 32), nn.GELU(), nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 9), nn.Sigmoid())
    optimizer = torch.optim.Adam(model.parameters(), 0.002)
    writer = SummaryWriter(str(run))
    (run / "samples").mkdir()
    (run / "config.yaml").write_text("lr: 0.002\nwidth: 32\n")
    for step in range(1, 601):
        batch = torch.randperm(len(places))[:256]
        loss = nn.functional.mse_loss(model(features[batch]), wanted[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            writer.add_scalar("train/loss", loss.item(), step)
        if step % 50 == 0:
            made = (255 * model(features).detach()).byte().view(SIDE, SIDE, len(targets), 3)
            for index, prompt in enumerate(targets):
                Image.fromarray(made[:, :, index].numpy()).save(run / f"samples/step_{step:04}_{prompt}.png")
        if step % 100 == 0:
            torch.save({"step": step, "model": model.state_dict()}, run / f"step_{step}.pt")
    close(writer, run)


def main() -> None:
    os.chdir(SAMPLES)
    torch.set_num_threads(1)
    for folder in ("sweep", "painter"):
        shutil.rmtree(folder, ignore_errors=True)
    for rate, optimizer, seed in itertools.product((0.003, 0.01, 0.03), ("adam", "sgd"), (1, 2)):
        trial(Path(f"sweep/{optimizer}-lr{rate}-seed{seed}"), rate, optimizer, seed)
    painter(Path("painter"))


if __name__ == "__main__":
    main()
