# SPDX-License-Identifier: GPL-3.0-or-later
"""Small writers and loaders for the three layouts that have no public trainer. They are as strict as the originals."""

import glob
import json
from dataclasses import dataclass
from datetime import datetime

import torch
from torch import nn


def network():
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 1))
    model[0].requires_grad_(False)  # so that an incremental file leaves something out
    return model


def train(count):
    """Yields the step, the model, its optimizer and a score that peaks at step 3."""
    torch.manual_seed(0)
    model = network()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for step in range(1, count + 1):
        optimizer.zero_grad()
        model(torch.randn(8, 4)).square().mean().backward()
        optimizer.step()
        yield step, model, optimizer, 10.0 - abs(step - 3)


def snapshot(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


@dataclass
class Entry:
    """An unknown key or a missing one is an error."""

    checkpoint_id: str
    model_name: str
    model_type: str
    file_path: str
    created_at: str
    file_size_mb: float
    performance_score: float
    loss: float | None = None
    accuracy: float | None = None
    val_accuracy: float | None = None
    val_loss: float | None = None
    reward: float | None = None
    pnl: float | None = None
    epoch: int | None = None
    training_time_hours: float | None = None
    total_parameters: int | None = None
    wandb_run_id: str | None = None
    wandb_artifact_name: str | None = None


def write_registry(base, count):
    saved, entries = {}, []
    (base / "net").mkdir(parents=True)
    for step, model, _, score in train(count):
        time = datetime(2026, 1, 1, 0, 0, step)
        path = base / "net" / f"net_{time:%Y%m%d_%H%M%S}.pt"
        torch.save({"model_state_dict": model.state_dict(), "model_type": "mlp", "saved_at": time.isoformat()}, path)
        entries.append(vars(Entry(path.stem, "net", "mlp", str(path), time.isoformat(), 0.01, score)))
        saved[step] = snapshot(model)
    (base / "checkpoint_metadata.json").write_text(json.dumps({"net": entries}, indent=2))
    return saved


def load_registry(base, key):
    """The weights of the entry that is greatest by `key`. Every entry must have its file, if only compressed."""
    entries = [Entry(**entry) for entry in json.loads((base / "checkpoint_metadata.json").read_text())["net"]]
    assert all(datetime.fromisoformat(entry.created_at) and glob.glob(entry.file_path + "*") for entry in entries)
    return torch.load(max(entries, key=lambda entry: getattr(entry, key)).file_path)["model_state_dict"]


def write_stepdirs(run, count):
    saved = {}
    for step, model, optimizer, score in train(count):
        for folder in [run / f"checkpoint-{step}"] + [run / "best_model"] * (step == 3):
            folder.mkdir(parents=True)
            torch.save(model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
            torch.save(optimizer.state_dict(), folder / "optimizer.pt", _use_new_zipfile_serialization=False)
            files = {"model": "pytorch_model.bin", "optimizer": "optimizer.pt"}
            state = {"step": step, "checkpoint_files": files, "metrics": {"accuracy": score}}
            (folder / "training_state.json").write_text(json.dumps(state))
        saved[step] = snapshot(model)
    (run / "best_model/best_model_info.json").write_text(json.dumps({"step": 3, "source_checkpoint": "checkpoint-3"}))
    return saved


def latest_stepdir(run):
    numbered = [path for path in run.glob("checkpoint-*") if path.name.rsplit("-", 1)[1].isdigit()]
    return max(numbered, key=lambda path: int(path.name.rsplit("-", 1)[1]))


def load_stepdir(folder):
    """The step and the weights, having resumed a model and its optimizer."""
    model = network()
    model.load_state_dict(torch.load(folder / "pytorch_model.bin", weights_only=False))
    torch.optim.Adam(model.parameters()).load_state_dict(torch.load(folder / "optimizer.pt", weights_only=False))
    return json.loads((folder / "training_state.json").read_text())["step"], model.state_dict()


def write_incremental(run, count, extras, **options):
    """A full file every four epochs, and between them only what differs from it."""
    saved = {}
    for epoch, model, optimizer, score in train(count):
        saved[epoch] = snapshot(model)
        base = epoch - (epoch - 1) % 4
        state = model.state_dict()
        file = {"epoch": epoch, "optimizer_state_dict": optimizer.state_dict(), "loss": 20 - score, **extras}
        if base != epoch:
            state = {name: tensor for name, tensor in state.items() if not torch.equal(tensor, saved[base][name])}
            file["base_checkpoint"] = str(run / f"checkpoint_epoch_{base}.pt")
        file |= {"model_state_dict": state, "is_full": base == epoch}
        torch.save(file, run / f"checkpoint_epoch_{epoch}.pt", **options)
    return saved


def load_incremental(path, **options):
    file = torch.load(path, **options)
    state = {} if file.get("is_full", True) else torch.load(file["base_checkpoint"], **options)["model_state_dict"]
    model = network()
    model.load_state_dict(state | file["model_state_dict"])
    torch.optim.Adam(model.parameters()).load_state_dict(file["optimizer_state_dict"])
    return model.state_dict()
