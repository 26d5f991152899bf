# SPDX-License-Identifier: GPL-3.0-or-later
"""The stand-alone decoder, and `cairnctl cat`, against what Cairn packs."""

import hashlib
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import CAIRNCTL, CairnTest, contents

SOURCE = Path(__file__).resolve().parents[2]
DECODERS = ([sys.executable, Path(CAIRNCTL).with_name("cairn-unpack")], [CAIRNCTL, "cat"])


class Decoders(CairnTest):
    def decodings(self, file, status=0):
        for decoder in DECODERS:
            result = subprocess.run([*decoder, file], capture_output=True)
            self.assertEqual(result.returncode, status, result.stderr)
            yield result

    def test_both_read_the_sample_of_every_version(self):
        for version in (1, 2):
            sample = SOURCE / f"tests/fixtures/pack-v{version}"
            self.assertEqual((sample / "best.pt.cairn").read_bytes()[8], version)
            for line in (sample / "SHA256SUMS").read_text().splitlines():
                digest, name = line.split()
                for result in self.decodings(sample / f"{name}.cairn"):
                    self.assertEqual(hashlib.sha256(result.stdout).hexdigest(), digest)

    def test_both_read_a_chain_of_mixed_versions(self):
        shutil.copytree(SOURCE / "tests/fixtures/pack-v1", self.folder, dirs_exist_ok=True)
        self.cairn("restore", self.folder / "step_1.pt.cairn", "--yes")
        original = (self.folder / "step_1.pt").read_bytes()
        self.cairn("compress", self.folder / "step_1.pt", "--delta", "--force", "--yes")
        packs = [file.read_bytes() for file in (self.folder / ".cairn/packs").iterdir()]
        self.assertIn((2, True), [(pack[8], any(pack[-28:-12])) for pack in packs])  # its version, and if it has a base
        self.assertEqual(sum(pack[8] == 1 for pack in packs), 2)
        for result in self.decodings(self.folder / "step_1.pt.cairn"):
            self.assertEqual(result.stdout, original)

    def test_both_read_real_runs_packed_with_deltas(self):
        for name in ("classifier", "language"):
            shutil.copytree(SOURCE / "resources/samples" / name, self.folder / name)
        original = contents(self.folder)
        items = self.cairn("compress", self.folder, "--format", "pack", "--delta", "--force", "--yes")["items"]
        self.assertGreater(len(items), 30)
        for item in items[::3]:
            for result in self.decodings(item["output"]):
                self.assertEqual(result.stdout, original[str(Path(item["path"]).relative_to(self.folder))])

    def test_both_name_damage(self):
        data = bytearray((SOURCE / "tests/fixtures/pack-v1/best.pt.cairn").read_bytes())
        data[len(data) // 2] ^= 1
        (self.folder / "bad.cairn").write_bytes(data)
        for result in self.decodings(self.folder / "bad.cairn", status=1):
            self.assertIn(b"bad.cairn", result.stderr)

    def test_a_preview_compares_the_formats(self):
        run = SOURCE / "resources/samples/classifier/overfit"
        estimates = self.cairn("compress", run, "--force")["estimates"]
        self.assertLess(estimates["delta"]["bytes_after"], estimates["pack"]["bytes_after"])
        self.assertEqual([name for name, way in estimates.items() if way["trainer_can_open"]], ["gzip"])
        self.cairn("compress", run, "--format", "gzip", "--delta", status=2)


if __name__ == "__main__":
    unittest.main(verbosity=2)
