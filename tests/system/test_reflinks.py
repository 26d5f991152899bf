# SPDX-License-Identifier: GPL-3.0-or-later
"""Duplicates on a real XFS, in an image that is mounted for the test."""

import os
import random
import shutil
import subprocess
import unittest

from harness import CairnTest, contents, weights

ELEMENTS = 5_000_001  # more than one call can share, and no whole number of blocks


def write_twins(folder):
    data = weights(0, ELEMENTS)[: -4 * ELEMENTS] + random.Random(1).randbytes(4 * ELEMENTS)
    for run in ("a", "b"):
        (folder / run).mkdir()
        (folder / run / "step_1.safetensors").write_bytes(data)
    return len(data)


class Reflinks(CairnTest):
    def mount(self, *options):
        image, disk = self.folder / "image", self.folder / "disk"
        disk.mkdir()
        with image.open("wb") as file:
            file.truncate(320 * 2**20)
        if not shutil.which("mkfs.xfs"):
            self.skipTest("it needs mkfs.xfs")
        subprocess.run(["mkfs.xfs", "-q", *options, image], check=True)
        if subprocess.run(["mount", "-o", "loop", image, disk], capture_output=True).returncode != 0:
            self.skipTest("this system does not let an XFS image be mounted")
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        return disk

    def test_copies_share_their_blocks_and_stay_apart(self):
        disk = self.mount("-m", "reflink=1")
        size = write_twins(disk)
        original = contents(disk)
        copy = disk / "b/step_1.safetensors"
        before = copy.stat()
        os.sync()
        free = shutil.disk_usage(disk).free
        self.assertTrue(self.cairn("duplicates", disk)["can_reflink"])

        reply = self.cairn("duplicates", disk, "--reflink", "--yes")
        os.sync()
        self.assertAlmostEqual(shutil.disk_usage(disk).free - free, reply["freed_bytes"], delta=size / 100)
        self.assertGreaterEqual(reply["freed_bytes"], size)
        self.assertEqual(contents(disk), original)
        self.assertEqual((copy.stat().st_ino, copy.stat().st_mtime_ns), (before.st_ino, before.st_mtime_ns))
        self.assertEqual(self.cairn("duplicates", disk)["groups"], [])

        with copy.open("r+b") as file:
            file.write(b"changed")
        self.assertEqual(contents(disk)["a/step_1.safetensors"], original["a/step_1.safetensors"])

    def test_a_disk_without_reflinks_says_so(self):
        disk = self.mount("-m", "reflink=0")
        write_twins(disk)
        self.assertFalse(self.cairn("duplicates", disk)["can_reflink"])
        self.assertIn("no reflinks", self.cairn("duplicates", disk, "--reflink", status=1)["error"]["message"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
