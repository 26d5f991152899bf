# SPDX-License-Identifier: GPL-3.0-or-later
"""PyTorch loads what was shrunk, and rounds as Cairn does. Shrinking is also killed for real."""

import io
import shutil
import subprocess
import time
import unittest

import torch
from harness import CAIRNCTL, CairnTest, command, contents


def load(path):
    return torch.load(io.BytesIO(subprocess.check_output([CAIRNCTL, "cat", path])))


def train(run, saves, width=32, **options):
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(width, width), torch.nn.BatchNorm1d(width), torch.nn.Linear(width, width)
    )
    model[2].weight = model[0].weight
    optimizer = torch.optim.Adam(model.parameters())
    run.mkdir()
    for step in range(1, saves + 1):
        loss = model(torch.randn(8, width)).square().mean()
        loss.backward()
        optimizer.step()
        state = {"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict(), "mark": loss.detach()}
        torch.save(state, run / f"step_{step}.pt", **options)
    return {step: torch.load(run / f"step_{step}.pt") for step in range(1, saves + 1)}


def bits(tensor):
    return tensor.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()])


class Shrinking(CairnTest):
    def test_pytorch_loads_the_result(self):
        for zipped in (True, False):
            for dtype in (None, "bfloat16", "float16"):
                with self.subTest(zipped=zipped, dtype=dtype):
                    run = self.folder / f"{zipped}-{dtype}"
                    originals = train(run, 3, _use_new_zipfile_serialization=zipped)
                    casting = ["--dtype", dtype] if dtype else []
                    reply = self.cairn("prune", run, "--keep-last", 1, "--shrink", *casting, "--yes")
                    self.assertEqual((len(reply["shrink"]), reply["remove"]), (2, []))
                    for step, item in enumerate(reply["shrink"], 1):
                        self.assert_shrunk(load(item["output"]), originals[step], dtype)

    def assert_shrunk(self, shrunk, original, dtype):
        self.assertEqual(list(shrunk), ["step", "model", "mark"])
        self.assertTrue(torch.equal(shrunk["mark"], original["mark"]))
        self.assertEqual(shrunk["model"]["0.weight"].data_ptr(), shrunk["model"]["2.weight"].data_ptr())
        for name, tensor in original["model"].items():
            wanted = tensor.to(getattr(torch, dtype)) if dtype and tensor.is_floating_point() else tensor
            self.assertTrue(torch.equal(shrunk["model"][name], wanted), name)

    def test_casts_round_as_pytorch_does(self):
        every_upper_half = torch.arange(-(2**15), 2**15, dtype=torch.int32)[:, None] << 16
        around_ties = torch.tensor(
            [0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], dtype=torch.int32
        )
        floats = (every_upper_half | around_ties).flatten().view(torch.float32)
        for source in (floats, floats.double() * (1 + 2**-30)):
            for name in ("bfloat16", "float16", *(["float32"] if source.dtype == torch.float64 else [])):
                with self.subTest(source=source.dtype, to=name):
                    wanted = source.to(getattr(torch, name))
                    fits = wanted.isfinite() | ~source.isfinite()
                    path = self.folder / "weights.pt"
                    torch.save({"fc.weight": source[fits]}, path)
                    self.cairn("strip", path, "--dtype", name, "--force", "--permanent", "--yes")
                    cast, wanted = torch.load(path)["fc.weight"], wanted[fits]
                    self.assertTrue(torch.equal(cast.isnan(), wanted.isnan()))
                    self.assertTrue(torch.equal(bits(cast)[~cast.isnan()], bits(wanted)[~cast.isnan()]))

    def test_killing_it(self):
        originals = train(self.folder / "original", 10, width=256)
        duration, caught = None, 0
        for attempt in range(10):
            run = shutil.copytree(self.folder / "original", self.folder / str(attempt))
            arguments = ["prune", run, "--keep-last", 1, "--shrink", "--permanent"]
            self.cairn(*arguments)  # so that the time does not go on validating
            started = time.monotonic()
            with subprocess.Popen(command(*arguments, "--yes"), stdout=subprocess.DEVNULL) as process:
                try:
                    process.wait(duration and duration * attempt / 10)
                except subprocess.TimeoutExpired:
                    process.kill()
                    caught += 1
            duration = duration or time.monotonic() - started

            self.cairn(*arguments, "--yes")
            self.assertEqual(len(contents(run)), 10)
            self.assertEqual(len(list(run.glob(".cairn/packs/*"))), 9)
            for step in range(1, 10):
                self.assert_shrunk(load(run / f"step_{step}.pt.cairn"), originals[step], None)
        self.assertGreater(caught, 0)


if __name__ == "__main__":
    unittest.main(verbosity=2)
