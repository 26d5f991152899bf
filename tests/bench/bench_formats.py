# SPDX-License-Identifier: GPL-3.0-or-later
"""Times validating the same weights in each format, beside safetensors, and prints a Markdown table."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import flax.serialization
import h5py
import numpy as np
import onnx
import orbax.checkpoint
import safetensors.numpy
import tensorflow

Weights = dict[str, np.ndarray]
SIDE = 2048


def write_safetensors(weights: Weights, folder: Path) -> Path:
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    return folder / "model.safetensors"


def write_hdf5(weights: Weights, folder: Path) -> Path:
    with h5py.File(folder / "model.weights.h5", "w") as file:
        for name, values in weights.items():
            file[f"layers/{name}/vars/0"] = values
    return folder / "model.weights.h5"


def write_keras(weights: Weights, folder: Path) -> Path:
    with zipfile.ZipFile(folder / "model.keras", "w") as archive:
        archive.writestr("metadata.json", "{}")
        archive.writestr("config.json", "{}")
        archive.write(write_hdf5(weights, folder), "model.weights.h5")
    return folder / "model.keras"


def write_flax(weights: Weights, folder: Path) -> Path:
    (folder / "model.msgpack").write_bytes(flax.serialization.to_bytes({"params": weights}))
    return folder / "model.msgpack"


def write_onnx(weights: Weights, folder: Path) -> Path:
    tensors = [onnx.numpy_helper.from_array(values, name) for name, values in weights.items()]
    model = onnx.helper.make_model(onnx.helper.make_graph([], "weights", [], [], tensors))
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="model.onnx.data")
    return folder / "model.onnx"


def write_bundle(weights: Weights, folder: Path) -> Path:
    variables = {name: tensorflow.Variable(values) for name, values in weights.items()}
    tensorflow.train.Checkpoint(**variables).write(str(folder / "model"))
    return folder / "model.index"


def write_orbax(weights: Weights, folder: Path) -> Path:
    with orbax.checkpoint.StandardCheckpointer() as checkpointer:
        checkpointer.save(folder / "model", {"params": weights})
    return folder / "model"


WRITERS: dict[str, Callable[[Weights, Path], Path]] = {
    "HDF5": write_hdf5,
    "`.keras`": write_keras,
    "Flax msgpack": write_flax,
    "ONNX": write_onnx,
    "TensorFlow": write_bundle,
    "Orbax": write_orbax,
}


def validate(cairnctl: Path, path: Path, report: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    command: list[str | Path] = ["time", "--format=%M", f"--output={report}", cairnctl, "validate", path]
    with tempfile.TemporaryDirectory() as cache:  # in which no validation is remembered
        start = time.perf_counter()
        said = subprocess.check_output(command, text=True, env=os.environ | {"XDG_CACHE_HOME": cache})
        seconds = time.perf_counter() - start
    assert said.startswith("ok"), said
    return seconds, int(report.read_text()) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairnctl", type=Path, metavar="CAIRNCTL")
    parser.add_argument("--gigabytes", type=float, default=2, metavar="X", help="default: %(default)s")
    parser.add_argument("--scratch", type=Path, metavar="DIR")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs (default: %(default)s)")
    options = parser.parse_args()
    random = np.random.default_rng(1)
    count = max(round(options.gigabytes * 1e9 / (4 * SIDE * SIDE)), 1)
    weights = {f"dense_{i}": 0.02 * random.standard_normal((SIDE, SIDE), np.float32) for i in range(count)}

    print("| Format | Seconds | Safetensors, s | Time / its time | Peak memory, MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        root = Path(scratch)
        peer = write_safetensors(weights, root)
        for name, write in WRITERS.items():
            (root / "own").mkdir()
            paths = (write(weights, root / "own"), peer)
            os.sync()  # or writing out the new data would be timed too
            rounds = [[validate(options.cairnctl, p, root / "peak") for p in paths] for _ in range(options.repeats)]
            own, theirs = (statistics.median(turns[side][0] for turns in rounds) for side in (0, 1))
            peak = max(turns[0][1] for turns in rounds)
            print(f"| {name} | {own:.2f} | {theirs:.2f} | {own / theirs:.2f} | {peak:.0f} |", flush=True)
            shutil.rmtree(root / "own")


if __name__ == "__main__":
    main()
