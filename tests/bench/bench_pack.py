# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures the pack format beside gzip, zstd and ZipNN, and prints Markdown tables."""

import argparse
import filecmp
import importlib.metadata
import json
import os
import pickle
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from measuring import Runner, Usage, files_under, print_heading, print_row, total_size

# ZipNN 0.5.4 decorates its lossy helpers, which are unused here, with a function that PyTorch 2.16 does not have.
vars(torch.jit).setdefault("script", lambda function: function)
from zipnn import ZipNN  # noqa: E402

DOWNLOADS = Path(__file__).resolve().parents[2] / "build" / "bench-data"
PUBLISHED = ("openai-community/gpt2", "microsoft/resnet-50")
# The types that ZipNN groups, by their names in PyTorch's pickles and in safetensors.
ZIPNN_TYPES = {
    "FloatStorage": "float32",
    "BFloat16Storage": "bfloat16",
    "HalfStorage": "float16",
    "F32": "float32",
    "BF16": "bfloat16",
    "F16": "float16",
}
APPLY = ("--settle", "0", "--yes")
PACK = ("--format", "pack", "--force", *APPLY)
DELTA = ("--delta", *PACK)
GZIP = ("--format", "gzip", "--force", *APPLY)


class Region(NamedTuple):
    name: str
    dtype: str
    start: int
    size: int


class Tensor(NamedTuple):
    dtype: str
    data: bytes


class Placeholder(dict):
    """Stands for whatever a pickle asks to build, so that reading one runs none of its code."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass


def torch_regions(path: Path) -> Iterator[Region]:
    dtypes: dict[str, str] = {}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> type:
            return type(name, (Placeholder,), {})

        def persistent_load(self, storage: tuple) -> None:
            dtypes[storage[2]] = storage[1].__name__

    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        root = archive.namelist()[0].split("/")[0]
        Unpickler(archive.open(f"{root}/data.pkl")).load()
        for key, dtype in dtypes.items():
            member = archive.getinfo(f"{root}/data/{key}")
            if member.compress_type == zipfile.ZIP_STORED:
                # The padding that aligns a tensor is in its local header only.
                file.seek(member.header_offset + 26)
                start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
                yield Region(key, dtype, start, member.file_size)


def safetensors_regions(path: Path) -> Iterator[Region]:
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        start, end = tensor["data_offsets"]
        yield Region(name, tensor["dtype"], 8 + length + start, end - start)


def split(path: Path) -> tuple[dict[str, Tensor], bytes]:
    """Returns the tensors that ZipNN can take, and all other bytes of the file."""
    regions: list[Region] = []
    if path.suffix == ".safetensors":
        regions += safetensors_regions(path)
    elif zipfile.is_zipfile(path):
        regions += torch_regions(path)
    tensors, rest = {}, []
    with path.open("rb") as file:
        for region in sorted(regions, key=lambda region: region.start):
            if region.dtype in ZIPNN_TYPES and region.size:
                rest.append(file.read(region.start - file.tell()))
                tensors[region.name] = Tensor(ZIPNN_TYPES[region.dtype], file.read(region.size))
        rest.append(file.read())
    return tensors, b"".join(rest)


def zipnn_tensor_size(tensor: Tensor, base: Tensor | None) -> int:
    matches = base is not None and (base.dtype, len(base.data)) == (tensor.dtype, len(tensor.data))
    second = base.data if base and matches else None
    codec = ZipNN(bytearray_dtype=tensor.dtype, delta_compressed_type="byte" if second else 0)
    # ZipNN reorders its input in place, so it gets a copy.
    packed = bytes(codec.compress(bytearray(tensor.data), delta_second_data=second))
    if codec.decompress(packed, delta_second_data=second) != tensor.data:
        sys.exit("ZipNN did not restore a tensor")
    return len(packed)


def zipnn_size(files: Sequence[Path], delta: bool = False) -> int:
    total = 0
    previous: dict[str, Tensor] = {}
    for path in files:
        tensors, rest = split(path)
        total += sum(zipnn_tensor_size(tensor, previous.get(name)) for name, tensor in tensors.items())
        total += len(subprocess.check_output(["zstd", "-3", "-c"], input=rest))
        if delta:
            previous = tensors
    return total


def filter_size(files: Sequence[Path], *command: str) -> int:
    return sum(len(subprocess.check_output([*command, "-c", "--", path])) for path in files)


def in_step_order(folder: Path) -> list[Path]:
    """Shorter names first, which puts step_900 before step_1000."""
    return sorted((path for path in folder.iterdir() if path.is_file()), key=lambda path: (len(path.name), path.name))


class Bench(Runner):
    """Runs commands on copies in a scratch folder, and ends the program unless every round trip is exact."""

    @contextmanager
    def round_trip(self, files: Sequence[Path]) -> Iterator[Path]:
        """Yields a folder of copies, which must equal the originals again at the end."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            for path in files:
                shutil.copyfile(path, Path(name, path.name))
            yield Path(name)
            for path in files:
                copy = Path(name, path.name)
                if not copy.exists() or not filecmp.cmp(path, copy, shallow=False):
                    sys.exit(f"{path} was not restored")

    def cairn(self, files: Sequence[Path], options: Sequence[str]) -> tuple[Usage, Usage, int]:
        """Returns the usage of compressing and of restoring, and the size of the whole folder between the two."""
        shutil.rmtree(self.environment["XDG_CACHE_HOME"], ignore_errors=True)
        with self.round_trip(files) as folder:
            compress = self.run(self.cairnctl, "compress", folder, *options)
            if all((folder / path.name).exists() for path in files):
                sys.exit(f"cairnctl compressed nothing from {files[0].parent}")
            size = total_size(files_under(folder))
            return compress, self.run(self.cairnctl, "restore", folder, *APPLY), size

    def cairn_size(self, files: Sequence[Path], options: Sequence[str]) -> int:
        return self.cairn(files, options)[2]

    def peer(self, files: Sequence[Path], compress: str, restore: str) -> tuple[Usage, Usage]:
        with self.round_trip(files) as folder:
            usage = self.run(*compress.split(), *files_under(folder))
            return usage, self.run(*restore.split(), *files_under(folder))


def print_sizes(name: str, files: Sequence[Path], *sizes: int) -> None:
    original = total_size(files)
    print_row(name, f"{original / 1e6:.1f}", *(f"{100 * size / original:.1f}%" for size in sizes))


def report_series(bench: Bench, series: dict[str, list[Path]]) -> None:
    columns = ("gzip -6", "Cairn gzip", "zstd -3", "ZipNN", "ZipNN delta", "Cairn pack", "Cairn delta")
    print_heading("Size, as a share of the original", "Series", "MB", *columns)
    for name, files in series.items():
        general = filter_size(files, "gzip", "-6"), bench.cairn_size(files, GZIP), filter_size(files, "zstd", "-3")
        zipnn = zipnn_size(files), zipnn_size(files, delta=True)
        print_sizes(name, files, *general, *zipnn, bench.cairn_size(files, PACK), bench.cairn_size(files, DELTA))


def report_speed(bench: Bench, name: str, files: Sequence[Path], repeats: int) -> None:
    zstd, unzstd = "zstd -q -3 -T2 --rm", "zstd -q -d --rm"
    # Interleaved, so that a change in the machine's load falls on both.
    rounds = [(*bench.cairn(files, PACK)[:2], *bench.peer(files, zstd, unzstd)) for _ in range(repeats)]
    cairn_packs, cairn_restores, zstd_packs, zstd_restores = zip(*rounds)
    compressing = {
        "cairnctl compress --format pack": cairn_packs,
        zstd: zstd_packs,
        "gzip -6": bench.peer(files, "gzip -6", "gzip -d")[:1],
        "cairnctl compress --format gzip": tuple(bench.cairn(files, GZIP)[0] for _ in range(repeats)),
    }
    restoring = {"cairnctl restore": cairn_restores, unzstd: zstd_restores}

    megabytes = total_size(files) / 1e6
    columns = ("Command", "Runs", "Median s", "MB/s", "Time / Cairn pack's", "Peak RSS, MiB")
    print_heading(f"Wall time for {name}, {megabytes:.1f} MB", *columns)
    for commands, cairn in ((compressing, cairn_packs), (restoring, cairn_restores)):
        baseline = statistics.median(run.seconds for run in cairn)
        for command, runs in commands.items():
            seconds = statistics.median(run.seconds for run in runs)
            peak = max(run.peak_kib for run in runs) / 1024
            figures = f"{seconds:.3f}", f"{megabytes / seconds:.0f}", f"{seconds / baseline:.2f}", f"{peak:.0f}"
            print_row(f"`{command}`", str(len(runs)), *figures)


def download(model: str) -> Path:
    path = DOWNLOADS / model / "model.safetensors"
    if not path.exists():
        from huggingface_hub import hf_hub_download

        hf_hub_download(model, path.name, local_dir=path.parent)
    return path


def report_published(bench: Bench) -> None:
    models = {model: [download(model)] for model in PUBLISHED}
    print_heading(
        "Size of published models, as a share of the original", "Model", "MB", "zstd -3", "ZipNN", "Cairn pack"
    )
    for model, files in models.items():
        print_sizes(model, files, filter_size(files, "zstd", "-3"), zipnn_size(files), bench.cairn_size(files, PACK))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairnctl", type=Path, metavar="CAIRNCTL")
    parser.add_argument("series", type=Path, metavar="SERIES_DIR", help="has a folder of files for each series")
    parser.add_argument("--published", action="store_true", help=f"also download and measure {', '.join(PUBLISHED)}")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="a RAM disk (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs (default: %(default)s)")
    options = parser.parse_args()
    folders = sorted(path for path in options.series.glob("*") if path.is_dir() and not path.name.startswith("."))
    series = {folder.name: files for folder in folders if (files := in_step_order(folder))}
    if not series:
        parser.error(f"{options.series} has no subfolder with files")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not options.scratch.is_dir():
        parser.error(f"{options.scratch} is not a folder")
    cairnctl = options.cairnctl.resolve()
    if missing := [name for name in (str(cairnctl), "gzip", "zstd", "time") if not shutil.which(name)]:
        sys.exit(f"These programs are missing: {', '.join(missing)}")

    zstd_version = subprocess.check_output(["zstd", "-qV"], text=True).strip()
    print(f"{len(os.sched_getaffinity(0))} cores, zstd {zstd_version}, ZipNN {importlib.metadata.version('zipnn')}")
    with tempfile.TemporaryDirectory(prefix="bench-pack-", dir=options.scratch.resolve()) as scratch:
        bench = Bench(cairnctl, Path(scratch))
        report_series(bench, series)
        largest = max(series, key=lambda name: total_size(series[name]))
        report_speed(bench, largest, series[largest], options.repeats)
        if options.published:
            report_published(bench)


if __name__ == "__main__":
    main()
