# SPDX-License-Identifier: GPL-3.0-or-later
"""What the tests that drive cairnctl from outside share. CAIRNCTL names the program."""

import json
import os
import random
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

CAIRNCTL = os.environ["CAIRNCTL"]


def command(*arguments):
    only_reads = arguments[0] in ("scan", "inspect", "validate", "compare", "devices")
    return [CAIRNCTL, *map(str, arguments), "--json", *([] if only_reads else ["--settle", "0"])]


def weights(seed, count=256):
    """A safetensors file."""
    header = json.dumps({"fc.weight": {"dtype": "F32", "shape": [count], "data_offsets": [0, 4 * count]}}).encode()
    return struct.pack("<Q", len(header)) + header + struct.pack("<f", seed) * count


def trained_weights(step, count=4096):
    """Noise that is the same at every step, but for its first value."""
    dice = random.Random(1)
    values = [step, *(dice.gauss(0, 0.02) for _ in range(count - 1))]
    return weights(0, count)[: -4 * count] + struct.pack(f"<{count}f", *values)


def contents(folder):
    """Every file outside Cairn's own folder."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".cairn" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


class CairnTest(unittest.TestCase):
    def setUp(self):
        # Deeper than Cairn climbs to find a run, since a random name may read as a checkpoint's.
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve() / "a/b/c/work"
        self.folder.mkdir(parents=True)
        home = self.enterContext(tempfile.TemporaryDirectory())
        own = {f"XDG_{kind}_HOME": os.path.join(home, kind.lower()) for kind in ("CACHE", "CONFIG", "STATE")}
        self.enterContext(mock.patch.dict(os.environ, own))

    def cairn(self, *arguments, status=0, **options):
        result = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout)
