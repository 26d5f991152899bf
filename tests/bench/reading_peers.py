# SPDX-License-Identifier: GPL-3.0-or-later
"""What people write in Python in place of Cairn: reading_peers.py list|validate|compare|chunks FILE..."""

import sys

import torch


def list_tensors(path: str) -> None:
    for name, tensor in torch.load(path, mmap=True).items():
        print(name, tensor.dtype, tuple(tensor.shape))


def validate(path: str) -> None:
    print(all(bool(tensor.isfinite().all()) for tensor in torch.load(path).values()))


def compare(first: str, second: str) -> None:
    """The four figures of `cairnctl compare`, as one would first write them."""
    others = torch.load(second)
    for name, tensor in torch.load(first).items():
        a, b = tensor.double().flatten(), others[name].double().flatten()
        distance = (b - a).norm()
        cosine = torch.nn.functional.cosine_similarity(a, b, dim=0)
        print(name, float((b - a).abs().max()), float(distance), float(distance / a.norm()), float(cosine))


def compare_in_chunks(first: str, second: str) -> None:
    """The same figures, with the files mapped, in float32 and in chunks that fit the cache."""
    others = torch.load(second, mmap=True)
    for name, tensor in torch.load(first, mmap=True).items():
        largest = dd = aa = bb = ab = 0.0
        for a, b in zip(tensor.flatten().split(1 << 18), others[name].flatten().split(1 << 18)):
            delta = b - a
            largest = max(largest, float(delta.abs().max()))
            dd, aa, bb, ab = dd + float(delta @ delta), aa + float(a @ a), bb + float(b @ b), ab + float(a @ b)
        print(name, largest, dd**0.5, (dd / aa) ** 0.5, ab / (aa * bb) ** 0.5)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["list", path]:
            list_tensors(path)
        case ["validate", path]:
            validate(path)
        case ["compare", first, second]:
            compare(first, second)
        case ["chunks", first, second]:
            compare_in_chunks(first, second)
        case _:
            sys.exit(__doc__)
