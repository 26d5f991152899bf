# SPDX-License-Identifier: GPL-3.0-or-later
"""What only a current PyTorch writes: tensor subclasses, new types, metadata for each rank, and no checksums."""

import struct
import unittest

import torch
import torch.distributed.checkpoint
from harness import CairnTest
from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore


def gguf_part(number, count, type_id):
    """With one tensor of 64 elements."""

    def text(value):
        return struct.pack("<Q", len(value)) + value.encode()

    header = b"GGUF" + struct.pack("<IQQ", 3, 1, 1) + text("split.count") + struct.pack("<IH", 2, count)
    header += text(f"blk.{number}.weight") + struct.pack("<IQIQ", 1, 64, type_id, 0)
    return header + bytes(-len(header) % 32) + bytes(256)


class Newer(CairnTest):
    def verdict(self, path, status=0):
        result = self.cairn("validate", path, status=status)["results"][0]
        return result["verdict"], " ".join(finding["message"] for finding in result["findings"])

    def tensors(self, path):
        return {tensor["name"]: tensor for tensor in self.cairn("inspect", path, "--stats")["tensors"]}

    def join_two_ranks(self):
        """As rank 0, with no network."""
        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
        self.addCleanup(torch.distributed.destroy_process_group)
        return init_device_mesh("cpu", (2,))

    def test_a_dtensor_is_one_tensor_and_is_exported_only_if_it_is_whole(self):
        mesh = self.join_two_ranks()
        values = torch.arange(6.0).reshape(2, 3)
        for name, placement in ("whole", Replicate()), ("part", Shard(0)):
            torch.save({"fc.weight": DTensor.from_local(values, mesh, [placement])}, self.folder / f"{name}.pt")
        whole, part = (self.tensors(self.folder / f"{name}.pt") for name in ("whole", "part"))
        self.assertEqual((list(whole), whole["fc.weight"]["max"]), (["fc.weight"], 5))
        self.assertEqual((list(part), part["fc.weight"]["shape"]), (["fc.weight"], [4, 3]))
        output = self.cairn("export", self.folder / "whole.pt", "--to", self.folder / "served", "--yes")["output"]
        self.assertTrue(self.cairn("compare", self.folder / "whole.pt", output)["identical"])
        refusal = self.cairn("export", self.folder / "part.pt", "--to", self.folder / "other", "--yes", status=1)
        self.assertIn("fc.weight", str(refusal["error"]))

    def test_a_type_with_no_arithmetic_is_listed(self):
        for dtype in torch.float4_e2m1fn_x2, torch.bits8, torch.bits16:
            packed = torch.zeros(2, 4, dtype=torch.uint8).view(dtype)
            torch.save({"fc.weight": packed, "fc.bias": torch.ones(2)}, self.folder / "model.pt")
            self.assertEqual(f"torch.{self.tensors(self.folder / 'model.pt')['fc.weight']['dtype']}", str(dtype))
            self.assertEqual(self.verdict(self.folder / "model.pt")[0], "ok")

    def test_a_save_with_metadata_for_each_rank_is_sound(self):
        save = self.folder / "step-1"
        state = {"fc.weight": torch.full((2, 3), 7.0)}
        torch.distributed.checkpoint.save(state, checkpoint_id=save, no_dist=True, use_collectives=False)
        self.assertFalse((save / ".metadata").exists())
        self.assertEqual((self.verdict(save)[0], self.tensors(save)["fc.weight"]["min"]), ("ok", 7))
        (save / "__0.metadata").unlink()
        self.assertEqual(self.verdict(save, status=1)[0], "corrupt")

    def test_a_file_with_no_checksums_says_so(self):
        torch.serialization.set_crc32_options(False)
        self.addCleanup(torch.serialization.set_crc32_options, True)
        torch.save({"fc.weight": torch.ones(2, 3)}, self.folder / "model.pt")
        verdict, said = self.verdict(self.folder / "model.pt")
        self.assertEqual(verdict, "ok")
        self.assertIn("without checksums", said)

    def test_a_split_gguf_needs_every_part_whatever_its_types(self):
        first, second = (self.folder / f"model-0000{number}-of-00002.gguf" for number in (1, 2))
        first.write_bytes(gguf_part(1, 2, type_id=0))
        second.write_bytes(gguf_part(2, 2, type_id=200))
        self.assertEqual([self.verdict(part)[0] for part in (first, second)], ["ok", "ok"])
        second.unlink()
        verdict, said = self.verdict(first, status=1)
        self.assertEqual(verdict, "corrupt")
        self.assertIn(second.name, said)


if __name__ == "__main__":
    unittest.main(buffer=True, verbosity=2)
