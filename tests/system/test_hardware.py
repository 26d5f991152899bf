# SPDX-License-Identifier: GPL-3.0-or-later
"""How cairnctl uses cores, a slow disk, the page cache and engines. It counts, and times nothing."""

import ctypes
import gzip
import mmap
import os
import random
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from harness import CAIRNCTL, CairnTest, weights


def cached_share(path):
    libc = ctypes.CDLL(None)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapped:
        pages = ctypes.create_string_buffer(-(-len(mapped) // mmap.PAGESIZE))
        libc.mincore(ctypes.byref(ctypes.c_char.from_buffer(mapped)), ctypes.c_size_t(len(mapped)), pages)
    return sum(page & 1 for page in pages.raw) / len(pages)


class Hardware(CairnTest):
    def preloading(self, name, **variables):
        library = self.folder.parent / f"{name}.so"
        if not library.exists():
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name(f"{name}.c")], check=True)
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer} | variables

    def on_slow_disk(self, *arguments, **options):
        """Returns the reply, and the most calls that were waiting at once."""
        report = self.folder.parent / "most"
        environment = self.preloading("delaying", CALL_DELAY="3000", MOST_IN_FLIGHT=str(report))
        return self.cairn(*arguments, env=environment, **options), int(report.read_text())

    def test_a_slow_disk_has_many_calls_in_flight_whatever_the_shape(self):
        shapes = {
            "wide": [f"run{run}/step_{step}.pt" for run in range(40) for step in (1, 2)],
            "deep": [f"{a}/{b}/run{run}/step_1.pt" for a in "xyz" for b in "xyz" for run in range(4)],
            "one run of files": [f"step_{step}.pt" for step in range(200)],
            "one run of folders": [f"checkpoint-{step}/model.safetensors" for step in range(60)],
        }
        for shape, names in shapes.items():
            with self.subTest(shape):
                for path in (self.folder / shape / name for name in names):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(weights(1))
                reply, in_flight = self.on_slow_disk("scan", self.folder / shape)
                self.assertEqual(reply, self.cairn("scan", self.folder / shape))
                self.assertGreaterEqual(in_flight, 8)
        self.assertLessEqual(self.on_slow_disk("scan", self.folder / "deep", "--threads", 3)[1], 3)

    def test_reads_are_in_flight_on_one_core_too(self):
        path = self.folder / "model.safetensors"
        path.write_bytes(weights(1, 16_000_000))
        one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])}
        self.assertGreaterEqual(self.on_slow_disk("validate", path, **one_core)[1], 4)
        self.assertEqual(self.on_slow_disk("validate", path, "--threads", 1)[1], 1)
        self.assertEqual(self.on_slow_disk("compress", path, "--force", "--format", "pack", "--yes", **one_core)[1], 1)

    def test_reading_leaves_the_page_cache_as_it_was(self):
        path = self.folder / "model.safetensors"
        with path.open("wb") as file:
            file.write(weights(1, 100_000_000))
            os.fsync(file.fileno())
            self.cairn("validate", path)
            self.assertGreater(cached_share(path), 0.9)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached_share(path) > 0.1:
            self.skipTest("this file system keeps its files in memory")
        self.cairn("validate", path)
        self.assertLess(cached_share(path), 0.1)

    def test_gzip_is_as_small_as_gzips_own(self):
        dice = random.Random(1)
        noise = struct.pack("<600000f", *(dice.gauss(0, 0.02) for _ in range(600000)))
        for name, data in {"noise": noise, "mixed": noise + bytes(3_000_000) + noise}.items():
            with self.subTest(name):
                path = self.folder / name / "model.safetensors"
                path.parent.mkdir()
                path.write_bytes(original := weights(0, len(data) // 4)[: -len(data)] + data)
                packed = Path(self.cairn("compress", path, "--force", "--yes")["items"][0]["output"]).read_bytes()
                self.assertEqual(gzip.decompress(packed), original)
                self.assertLess(len(packed), 1.005 * len(gzip.compress(original, 6)))

    def test_either_engine_can_be_chosen_and_none_is_needed(self):
        for step in (1, 2, 3):
            (self.folder / f"step_{step}.safetensors").write_bytes(weights(step))
        for choice, engine in {"auto": "builtin", "builtin": "builtin", "libtorch": "libtorch"}.items():
            self.assertEqual(self.cairn("validate", self.folder, "--engine", choice)["results"][0]["engine"], engine)

        bare = self.folder.parent / "bare"
        shutil.copytree(Path(CAIRNCTL).parents[1] / "lib", bare / "lib", ignore=shutil.ignore_patterns("engine.so"))
        (bare / "bin").mkdir()
        without = {"executable": shutil.copy(CAIRNCTL, bare / "bin")}
        self.assertEqual(len(self.cairn("prune", self.folder, "--keep-last", 1, **without)["remove"]), 2)
        self.assertIsNone(self.cairn("devices", **without)["libtorch"])
        for flags in (["--engine", "libtorch"], ["--device", "cuda"]):
            self.assertIn(
                "To get it", self.cairn("validate", self.folder, *flags, status=1, **without)["error"]["message"]
            )

    def test_the_free_memory_of_each_gpu_is_that_of_its_driver(self):
        environment = self.preloading("fakedriver", LD_LIBRARY_PATH=str(self.folder))
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            (self.folder / name).symlink_to(environment["LD_PRELOAD"])
        devices = {device["id"]: device["free_bytes"] for device in self.cairn("devices", env=environment)["devices"]}
        self.assertEqual(devices, {"cpu": None, "cuda:0": 5 * 10**9, "cuda:1": 2 * 10**9, "cuda:2": None})


if __name__ == "__main__":
    unittest.main(verbosity=2)
