"""What the tests of servers and clusters share."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import CairnTest, trained_weights
from servers import wait_until

SOURCE = Path(__file__).resolve().parents[2]
# An instrumented program is too large to upload, so the server then runs it where it is.
UPLOADS = "CAIRN_REMOTE_PROGRAM" not in os.environ


class Gate:
    """Holds each rename of the programs that have `variables`, until it is let through."""

    def __init__(self, library, folder):
        self.file = folder / "gate"
        options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.variables = {
            "LD_PRELOAD": str(library),
            "GATE": str(self.file),
            "GATE_CLOSES": "1",
            "ASAN_OPTIONS": options,
        }

    def is_holding(self):
        try:
            return self.file.stat().st_size == 0
        except FileNotFoundError:
            return False

    def stop_at(self, count, has_ended):
        """Lets so many through, and waits for the next. False if the work ends first."""
        self.file.unlink(missing_ok=True)
        for passed in range(count + 1):
            wait_until(lambda: self.is_holding() or has_ended(), "a rename")
            if not self.is_holding():
                return False
            if passed < count:
                self.file.write_text("1")
        return True

    def open(self):
        self.file.write_text("all")


class RemoteTest(CairnTest):
    @classmethod
    def setUpClass(cls):
        cls.library = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "lacking.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", cls.library, Path(__file__).with_name("lacking.c")], check=True)

    def make_run(self, name, steps=4, count=4096):
        """Its last checkpoint is its best."""
        run = self.folder / name
        run.mkdir(parents=True)
        for step in range(1, steps + 1):
            (run / f"step_{step}.safetensors").write_bytes(trained_weights(step, count))
        (run / "log.csv").write_text("step,val_loss\n" + "".join(f"{n},{1 / n}\n" for n in range(1, steps + 1)))
        for order, file in enumerate(sorted(run.iterdir(), key=lambda file: (file.name == "log.csv", file.name))):
            os.utime(file, (time.time() - 86400 + order,) * 2)
        return run
