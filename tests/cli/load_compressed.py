# SPDX-License-Identifier: GPL-3.0-or-later
"""Exits with 0 if gzip.open and torch.load make of a compressed checkpoint what torch.load makes of the original."""

import gzip
import sys

import torch

with gzip.open(sys.argv[1], "rb") as file:
    unpacked = torch.load(file)
original = torch.load(sys.argv[2])
assert unpacked["step"] == original["step"]
torch.testing.assert_close(unpacked["model_state_dict"], original["model_state_dict"], rtol=0, atol=0)
