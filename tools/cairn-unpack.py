#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes the original of a .cairn file, without Cairn. Needs numpy and zstandard; see docs/pack-format.md."""

import argparse
import bisect
import functools
import io
import itertools
import os
import re
import signal
import struct
import sys
import tempfile
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np
import zstandard

MAGIC = b"\x89CAIRN\r\n"
PACK, REFERENCE = 0, 1
PLANES, SAME, DIFFERENCE = 0, 1, 2
WIDTHS = {PLANES: (1, 2, 4, 8), SAME: (1, 2, 4, 8), DIFFERENCE: (2, 4)}
HEADER = struct.Struct("<8sII")
ENTRY = struct.Struct("<BBBBIIIQ")
TRAILER = struct.Struct("<QQ16sI8s")
MAX_CHUNK = 1 << 20
MAX_CHAIN = 8


class Refusal(Exception):
    """The message names the file and the cause."""


def require(condition: bool, path: Path, cause: str) -> None:
    if not condition:
        raise Refusal(f"{path}: {cause}")


def read_kind(file: BinaryIO, path: Path) -> int:
    header = file.read(HEADER.size)
    require(len(header) == HEADER.size and header.startswith(MAGIC), path, "not a .cairn file")
    _, version, kind = HEADER.unpack(header)
    require(version in (1, 2), path, f"has format version {version}, and this decoder knows only 1 and 2")
    require(kind in (PACK, REFERENCE), path, f"unknown kind {kind}")
    return kind


def widen(narrow: bytes, count: int) -> bytes:
    kept, n = np.frombuffer(narrow, np.uint8)[1:], count // 8
    if len(kept) != count - n:
        raise ValueError("a plane has the wrong size")
    last = np.packbits(kept[: 7 * n].reshape(7, n) & 1, axis=0, bitorder="little").ravel() << 1
    return (np.concatenate([kept & 0xFE, last]) | narrow[0]).tobytes()


def read_plane(stored: BinaryIO, count: int) -> np.ndarray:
    (length,) = struct.unpack("<I", stored.read(4))
    if length > count:
        raise ValueError("a plane has the wrong size")
    plane = stored.read(length)
    if length != count and plane[:1] in (b"\0", b"\1"):
        plane = widen(plane, count)
    # The size that a frame declares is allocated, whatever max_output_size says.
    elif length != count and zstandard.frame_content_size(plane) in (-1, count):
        plane = zstandard.ZstdDecompressor().decompress(plane, max_output_size=count)
    if len(plane) != count:
        raise ValueError("a plane has the wrong size")
    return np.frombuffer(plane, np.uint8)


def decode_planes(stored: BinaryIO, width: int, count: int) -> bytes:
    values = np.stack([read_plane(stored, count) for _ in range(width)], axis=1).view(f"<u{width}")
    if width > 1:
        values[:] = (values >> 1) | (values << (8 * width - 1))
    return values.tobytes()


def decode_difference(stored: BinaryIO, width: int, shift: int, base: bytes) -> bytes:
    bits = 8 * width
    top, ones = 1 << (bits - 1), (1 << bits) - 1
    b = np.frombuffer(base, f"<u{width}").astype(np.int64)
    n = (read_plane(stored, len(b)) - ((b & (top - 1)) >> shift)) & 255
    lengths = np.maximum(n - 1, 0)
    stream = stored.read()
    if shift >= bits or n.max() > bits or len(stream) != (lengths.sum() + 7) // 8:
        raise ValueError("its symbols do not match its bits")
    starts = np.cumsum(lengths) - lengths
    # One overlapping word at each byte: a number has at most 31 bits, so it lies within the word where it starts.
    words: np.ndarray = np.ndarray(len(stream) + 1, "<i8", stream + bytes(8), strides=(1,))
    r = (words[starts >> 3] >> (starts & 7)) & ((1 << lengths) - 1)
    z = ((1 << n) >> 1) + r
    ordered = (np.where(b < top, b ^ top, b ^ ones) + ((z >> 1) ^ -(z & 1))) & ones
    return np.where(ordered >= top, ordered ^ top, ordered ^ ones).astype(f"<u{width}").tobytes()


class Pack:
    """Random access to the original of a pack. The file stays open, so a replacement under its id is harmless."""

    def __init__(self, path: Path, depth: int = 1) -> None:
        require(depth <= MAX_CHAIN, path, f"its chain has more than {MAX_CHAIN} packs")
        self.path, self.file = path, path.open("rb")
        require(read_kind(self.file, path) == PACK, path, "a reference where a pack should be")
        end = self.file.seek(0, os.SEEK_END) - TRAILER.size
        require(end >= HEADER.size, path, "truncated")
        trailer = os.pread(self.file.fileno(), TRAILER.size, end)
        self.size, chunks, base_id, crc, magic = TRAILER.unpack(trailer)
        index_at = end - chunks * ENTRY.size
        require(magic == MAGIC and index_at >= HEADER.size, path, "truncated, or its trailer is damaged")
        index = os.pread(self.file.fileno(), end - index_at, index_at)
        require(zlib.crc32(index + trailer[:32]) == crc, path, "the CRC of its index does not match")
        self.entries = list(ENTRY.iter_unpack(index))
        self.starts = list(itertools.accumulate((entry[4] for entry in self.entries), initial=0))
        self.stored_at = list(itertools.accumulate((entry[5] for entry in self.entries), initial=HEADER.size))
        require((self.starts[-1], self.stored_at[-1]) == (self.size, index_at), path, "its sizes do not add up")
        self.expected_crc: int | None = None
        self.base = Pack(path.with_name(f"{base_id.hex()}.cairn"), depth + 1) if any(base_id) else None
        # Reads straddle chunks; without a cache, each pack of a chain would double the work of the next.
        self.chunk = functools.lru_cache(maxsize=4)(self.decode)

    def decode(self, number: int) -> bytes:
        method, width, shift, zero, size, stored_size, crc, base_offset = self.entries[number]
        try:
            if zero or width not in WIDTHS.get(method, ()) or size % width or not 0 < size <= MAX_CHUNK:
                raise ValueError("its index entry is invalid")
            stored = io.BytesIO(os.pread(self.file.fileno(), stored_size, self.stored_at[number]))
            if method == PLANES:
                data = decode_planes(stored, width, size // width)
            elif self.base is None or base_offset + size > self.base.size:
                raise ValueError("it lies outside the base")
            else:
                data = self.base.read(base_offset, size)
                if method == DIFFERENCE:
                    data = decode_difference(stored, width, shift, data)
            if stored.read(1):
                raise ValueError("it has bytes left over")
            if zlib.crc32(data) != crc:
                raise ValueError("its CRC does not match")
        except (ValueError, struct.error, zstandard.ZstdError) as error:
            raise Refusal(f"{self.path}: chunk {number} is damaged: {error}") from error
        return data

    def read(self, offset: int, size: int) -> bytes:
        numbers = range(bisect.bisect_right(self.starts, offset) - 1, bisect.bisect_left(self.starts, offset + size))
        skip = offset - self.starts[numbers[0]]
        return b"".join(map(self.chunk, numbers))[skip : skip + size]

    def write_to(self, output: BinaryIO) -> None:
        crc = 0
        for data in map(self.decode, range(len(self.entries))):
            output.write(data)
            crc = zlib.crc32(data, crc)
        require(self.expected_crc in (None, crc), self.path, "not the file that the reference stands for")
        output.flush()


def open_pack(path: Path) -> Pack:
    real = Path(os.path.realpath(path))
    with path.open("rb") as file:
        if read_kind(file, path) == PACK:
            return Pack(real)
        file.seek(0)
        data = file.read(49)
    require(len(data) == 48 and data[44:] == struct.pack("<I", zlib.crc32(data[:44])), path, "a damaged reference")
    pack_id, size, crc = struct.unpack_from("<16sQI", data, HEADER.size)
    name = f".cairn/packs/{pack_id.hex()}.cairn"
    for folder in Path(re.sub(r"/\.cairn/trash/[^/]+/", "/", str(real))).parents:
        if os.path.exists(folder / name):
            pack = Pack(folder / name)
            require(pack.size == size, pack.path, "not the size that the reference states")
            pack.expected_crc = crc
            return pack
    raise Refusal(f"{path}: {name} is neither in its folder nor in one above")


def unpack_to_file(source: Path, output: Path) -> None:
    require(not os.path.lexists(output), output, "already exists")
    require(output.parent.is_dir(), output.parent, "no such folder")
    pack, status = open_pack(source), source.stat()
    with tempfile.TemporaryDirectory(prefix=".cairn-unpack-", dir=output.parent) as scratch:
        partial = Path(scratch, "partial")
        with partial.open("wb") as file:
            pack.write_to(file)
            os.chmod(partial, status.st_mode & 0o777)
            os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.fsync(file.fileno())
        # Claims the name, which may have been taken meanwhile. A hard link would too, but not on every file system.
        output.touch(exist_ok=False)
        partial.replace(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="X.cairn")
    parser.add_argument("output", type=Path, metavar="OUTPUT", nargs="?", help="a new file; default: standard output")
    options = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))  # unwinds, which removes a partial file
    try:
        if options.output:
            unpack_to_file(options.source, options.output)
        else:
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                open_pack(options.source).write_to(output)
    except Refusal as error:
        sys.exit(f"cairn-unpack: {error}")
    except OSError as error:
        sys.exit(f"cairn-unpack: {error.filename or options.output or options.source}: {error.strerror}")


if __name__ == "__main__":
    main()
