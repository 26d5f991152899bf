# SPDX-License-Identifier: GPL-3.0-or-later
"""Frees what CMake has staged from the conda environment that built it, and writes the tarball and the wheel."""

import argparse
import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

PACKAGING = Path(__file__).resolve().parents[1] / "packaging"
OLDEST_GLIBC = (2, 28)
PLATFORM = "manylinux_2_28_x86_64"
OF_GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|dl|m|mvec|pthread|resolv|rt|util))\.so")
OF_LIBTORCH = re.compile(r"lib(torch|c10)")
QT_PLUGINS = (
    "iconengines/libqsvgicon.so",
    "imageformats/libqgif.so",
    "imageformats/libqjpeg.so",
    "imageformats/libqsvg.so",
    "imageformats/libqwebp.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
    "platformthemes/libqxdgdesktopportal.so",
)
FONTS = ("DejaVuSans.ttf", "Ubuntu-B.ttf", "Ubuntu-M.ttf", "Ubuntu-R.ttf")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


class Bundle:
    """A tree that needs nothing outside itself but glibc."""

    def __init__(self, tree: Path, environment: Path) -> None:
        self.tree, self.environment = tree, environment
        self.runtime = tree / "lib/cairn/runtime"
        self.done: set[Path] = set()
        self.records: dict[str, dict] = {}
        for record in (environment / "conda-meta").glob("*.json"):
            package = json.loads(record.read_text())
            self.records |= dict.fromkeys(package["files"], package)

    def take(self, source: Path, destination: Path) -> None:
        """Copies a file of the environment, and the licence of its package."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)
        package = self.records[str(source.resolve().relative_to(self.environment.resolve()))]
        notices = self.tree / "share/doc/cairnctl/licenses" / package["name"]
        notices.mkdir(parents=True, exist_ok=True)
        (notices / "PACKAGE").write_text(f"{package['name']} {package['version']}, under {package.get('license')}\n")
        if (texts := Path(package.get("extracted_package_dir", "/nonexistent"), "info/licenses")).is_dir():
            shutil.copytree(texts, notices, dirs_exist_ok=True)

    def add_library(self, name: str) -> None:
        if OF_GLIBC.match(name) or OF_LIBTORCH.match(name) or (self.runtime / name).exists():
            return
        self.take(self.environment / "lib" / name, self.runtime / name)
        subprocess.run(["strip", "--strip-unneeded", self.runtime / name], check=True)
        self.relocate(self.runtime / name)

    def relocate(self, file: Path) -> None:
        self.done.add(file)
        needs = re.findall(
            r"Name: GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", file).partition("needs")[2]
        )
        if any((int(major), int(minor)) > OLDEST_GLIBC for major, minor in needs):
            sys.exit(f"{file} needs a later glibc than the packages promise")
        # Unlike a RUNPATH, an RPATH comes before the older libraries that a cluster's modules put on LD_LIBRARY_PATH.
        place = os.path.relpath(self.runtime, file.parent)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{place}", file], check=True)
        for name in output_of("patchelf", "--print-needed", file).split():
            self.add_library(name)

    def relocate_all(self) -> None:
        for file in files_in(self.tree):
            if file not in self.done and is_elf(file):
                self.relocate(file)

    def add_window(self, staged: Path) -> None:
        shutil.copytree(staged, self.tree, dirs_exist_ok=True)
        (self.tree / "libexec").mkdir()
        (self.tree / "bin/cairn").rename(self.tree / "libexec/cairn")
        shutil.copy(PACKAGING / "portable/cairn", self.tree / "bin")
        shutil.copy(PACKAGING / "portable/qt.conf", self.tree / "libexec")
        for plugin in QT_PLUGINS:
            self.take(self.environment / "lib/qt6/plugins" / plugin, self.tree / "lib/cairn/plugins" / plugin)
        for font in FONTS:
            self.take(self.environment / "fonts" / font, self.tree / "share/cairn/fonts" / font)
        shutil.copy(PACKAGING / "portable/fonts.conf", self.tree / "share/cairn")
        self.relocate_all()


def torch_version(folder: Path) -> str:
    """From where the loader will read it: a package of Python, or else an unpacked LibTorch."""
    file = folder / "version.py" if (folder / "version.py").exists() else folder / "build-version"
    return re.findall(r"\d+\.\d+\.\d+", file.read_text())[0]


def write_wheel(tree: Path, version: str, wheel: Path) -> None:
    """Its files go straight into the environment's bin/ and lib/, so that no Python starts when cairnctl does."""
    about = f"cairnctl-{version}.dist-info"
    record = []
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, data: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record.append(f"{name},sha256={digest},{len(data)}\n")

        for file in files_in(tree):
            name = file.relative_to(tree)
            place = f"scripts/{name.name}" if name.parent.name == "bin" else f"data/{name}"
            add(f"cairnctl-{version}.data/{place}", file.read_bytes(), file.stat().st_mode)
        metadata = (PACKAGING / "portable/METADATA").read_text().replace("@VERSION@", version)
        add(f"{about}/METADATA", metadata.encode())
        add(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{PLATFORM}\n".encode())
        archive.writestr(f"{about}/RECORD", "".join(record) + f"{about}/RECORD,,\n")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("staged", type=Path, help="has cli/, and perhaps window/")
    parser.add_argument("environment", type=Path)
    parser.add_argument("torch", type=Path, help="what the engine was built against, if there is one")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    tree = options.staged / "cli"
    shutil.rmtree(tree / "lib/cairn/runtime", ignore_errors=True)
    bundle = Bundle(tree, options.environment)
    bundle.relocate_all()
    bundle.add_library("libsqlite3.so.0")  # loaded when it is needed
    if (tree / "lib/cairn/engine.so").exists():
        (tree / "lib/cairn/torch-version").write_text(torch_version(options.torch) + "\n")

    version = output_of(tree / "bin/cairnctl", "--version").split()[1]
    options.output.mkdir(parents=True, exist_ok=True)
    wheel = options.output / f"cairnctl-{version}-py3-none-{PLATFORM}.whl"
    write_wheel(tree, version, wheel)

    has_window = (options.staged / "window").exists()
    if has_window:
        bundle.add_window(options.staged / "window")
    name = f"{'cairn' if has_window else 'cairnctl'}-{version}"
    tarball = options.output / f"{name}-linux-x86_64.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=without_owner)
    for package in (wheel, tarball):
        print(f"{package} ({package.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
