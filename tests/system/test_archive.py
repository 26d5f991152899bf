# SPDX-License-Identifier: GPL-3.0-or-later
"""Archives through a real rclone and a real S3 server, with real kills."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import time
import unittest
from pathlib import Path
from unittest import mock

from harness import CAIRNCTL, CairnTest, command, contents, trained_weights, weights
from s3server import ACCESS_KEY, SECRET_KEY, find_server, s3_server


def write_run(run, count=3, seed=0, padding=0):
    for step in range(1, count + 1):
        folder = run / f"checkpoint-{step}"
        (folder / "empty").mkdir(parents=True)
        (folder / "model.safetensors").write_bytes(trained_weights(seed + step))
        (folder / "naïve name #1 [x].txt").write_bytes(random.randbytes(padding) + b"text")
    (run / "metrics.csv").write_text("step,val_loss\n" + "".join(f"{n},{1 / n}\n" for n in range(1, count + 1)))
    return contents(run)


class Archives:
    """What holds for any target."""

    def archive(self, *paths, **options):
        return self.cairn("archive", *paths, "--to", self.target, "--yes", **options)

    def archived_in(self, run):
        return [checkpoint["archived"] for checkpoint in self.cairn("scan", run)["runs"][0]["checkpoints"]]

    def test_a_round_trip_is_exact(self):
        run = self.folder / "run"
        original = write_run(run)
        (run / "checkpoint-1/model.safetensors").chmod(0o640)
        before = (run / "checkpoint-1/model.safetensors").stat()
        items = self.archive(run)["items"]
        self.assertEqual(self.archived_in(run), [items[0]["output"], items[1]["output"], None])
        self.assertFalse((run / "checkpoint-1").exists())

        stored = self.read(items[0]["output"] + "/model.safetensors")
        self.assertEqual(stored, original["checkpoint-1/model.safetensors"])
        manifest = json.loads(self.read(items[0]["output"].removesuffix("checkpoint-1") + "cairn-manifest.json"))
        self.assertIn(hashlib.sha256(stored).hexdigest(), [entry["sha256"] for entry in manifest["entries"]])

        self.cairn("recall", run, "--yes")
        after = (run / "checkpoint-1/model.safetensors").stat()
        self.assertEqual(contents(run), original)
        self.assertEqual((after.st_mode, after.st_mtime_ns), (before.st_mode, before.st_mtime_ns))
        self.assertTrue((run / "checkpoint-1/empty").is_dir())
        self.assertEqual(self.archived_in(run), [None] * 3)

    def test_purged_runs_of_one_name_come_back_apart(self):
        runs = [self.folder / team / "run" for team in ("vision", "speech")]
        originals = [write_run(run, seed=10 * n) for n, run in enumerate(runs)]
        self.cairn("compress", runs[1], "--delta", "--yes")
        self.archive(*runs, "--force")
        for run, original in zip(runs, originals, strict=True):
            shutil.rmtree(run)
            self.cairn("recall", run, "--from", self.target, "--yes")
            del original["metrics.csv"]
            self.assertEqual(contents(run), original)

    def test_promoting_and_exporting_recall_first(self):
        run = self.folder / "run"
        original = write_run(run)
        self.cairn("prune", run, "--keep-last", 1, "--archive-to", self.target, "--yes")
        preview = self.cairn("promote", run / "checkpoint-1")
        self.assertEqual((preview["applied"], preview["source"]), (False, preview["recall"][0]["path"]))
        self.assertFalse((run / "checkpoint-1").exists())
        self.cairn("promote", run / "checkpoint-1", "--yes")
        self.assertEqual(contents(run)["best_model/model.safetensors"], original["checkpoint-1/model.safetensors"])
        exported = self.cairn("export", run / "checkpoint-2", "--to", self.folder / "served", "--yes")
        self.assertTrue(self.cairn("compare", exported["output"], run / "checkpoint-2/model.safetensors")["identical"])

    def test_a_damaged_object_is_named_and_can_be_mended(self):
        run = self.folder / "run"
        for step in (1, 2):
            run.mkdir(exist_ok=True)
            (run / f"step_{step}.safetensors").write_bytes(weights(step))
        copy = self.archive(run)["items"][0]["output"]
        self.assertEqual(self.cairn("validate", self.target)["results"][0]["verdict"], "ok")
        self.cairn("recall", run, "--yes")
        self.write(copy, weights(9))
        self.archive(run)
        self.assertEqual(self.read(copy), weights(1))

        self.write(copy, weights(9))
        result = self.cairn("validate", run, "--archived", status=1)["results"][0]
        self.assertIn(f"{copy}: it differs", result["findings"][0]["message"])
        error = self.cairn("recall", run, "--yes", status=1)["error"]
        self.assertEqual((error["path"], error["kind"]), (copy, "corrupt"))
        self.assertEqual(list(contents(run)), ["step_2.safetensors"])

    def test_a_watch_archives(self):
        run = self.folder / "run"
        write_run(run)
        reply = self.cairn("watch", run, "--keep-last", 1, "--archive-to", self.target, "--once", "--yes")
        self.assertEqual((len(reply["archive"]), reply["remove"]), (2, []))

    def kill_at_many_moments(self, arguments, prepare):
        """The moments are spread over the time that an undisturbed run takes."""
        duration, caught = None, 0
        for attempt in range(7):
            run = self.folder / str(attempt)
            original = write_run(run, 4, padding=1_500_000)
            prepare(run)
            started = time.monotonic()
            with subprocess.Popen(command(*arguments(run), "--yes"), stdout=subprocess.DEVNULL) as process:
                try:
                    process.wait(duration and duration * attempt / 7)
                except subprocess.TimeoutExpired:
                    process.kill()
                    caught += 1
            duration = duration or time.monotonic() - started
            self.cairn(*arguments(run), "--yes")
            self.cairn("validate", run, "--archived")
            self.cairn("recall", run, "--yes")
            self.assertEqual(contents(run), original)
        self.assertGreater(caught, 0)

    def test_killing_an_archiving(self):
        self.kill_at_many_moments(lambda run: ["archive", run, "--to", self.target], self.validate)

    def test_killing_a_recall(self):
        self.kill_at_many_moments(lambda run: ["recall", run], self.archive)

    def validate(self, run):
        """So that no plan spends its time on loading the engine."""
        self.cairn("archive", run, "--to", self.target)


class Folder(Archives, CairnTest):
    def setUp(self):
        super().setUp()
        self.target = self.folder / "cold"

    def read(self, location):
        return Path(location).read_bytes()

    def write(self, location, data):
        Path(location).write_bytes(data)


@unittest.skipUnless(find_server() and shutil.which("rclone"), "it needs rclone, and SeaweedFS from conda-forge")
class S3(Archives, CairnTest):
    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(mock.patch.dict(os.environ, cls.enterClassContext(s3_server()), clear=True))

    def setUp(self):
        super().setUp()
        self.target = f"rclone:t:test/{self.id()}"
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.folder.parent)))

    def read(self, location):
        return subprocess.check_output(["rclone", "cat", location.removeprefix("rclone:")])

    def write(self, location, data):
        subprocess.run(["rclone", "rcat", location.removeprefix("rclone:")], input=data, check=True)

    def fails_and_keeps_all(self, **environment):
        run = self.folder / "run"
        original = write_run(run)
        reply = self.archive(run, status=1, env=os.environ | environment)
        self.assertEqual(contents(run), original)
        self.assertEqual(self.archived_in(run), [None] * 3)
        return reply

    def rclone_that_fails(self, verb, message):
        """The server neither fills up nor has cold storage, so one verb answers as it then would."""
        line = json.dumps({"level": "error", "msg": message})
        program = self.folder / "bin/rclone"
        program.parent.mkdir()
        real = shutil.which("rclone")
        program.write_text(f"""#!/bin/sh\n[ "$1" = {verb} ] || exec {real} "$@"\necho '{line}' >&2\nexit 1\n""")
        program.chmod(0o755)
        return str(program.parent)

    def test_without_rclone(self):
        self.assertIn(
            "rclone, which is not on the PATH", self.fails_and_keeps_all(PATH="/nonexistent")["error"]["message"]
        )

    def test_bad_credentials(self):
        reply = self.fails_and_keeps_all(RCLONE_CONFIG_T_SECRET_ACCESS_KEY="wrong-secret")
        self.assertIn("refuses its credentials", reply["error"]["message"])
        self.assertNotIn("wrong-secret", json.dumps(reply))

    def test_an_unknown_remote(self):
        self.target = "rclone:nowhere:bucket"
        self.assertEqual(self.fails_and_keeps_all()["error"]["path"], self.target)

    def test_a_full_target(self):
        reply = self.fails_and_keeps_all(
            PATH=self.rclone_that_fails("copy", "QuotaExceeded: the bucket is at its limit")
        )
        self.assertEqual(reply["error"]["kind"], "no-space")

    def test_a_copy_that_cannot_be_read_back(self):
        reply = self.fails_and_keeps_all(PATH=self.rclone_that_fails("hashsum", "Object in GLACIER, restore first"))
        reasons = {os.path.basename(item["path"]): item["reason"] for item in reply["skipped"]}
        self.assertRegex(reasons["checkpoint-1"], "cannot be read back, so the original stays.*GLACIER")

    def test_no_credential_is_written_anywhere(self):
        run = self.folder / "run"
        write_run(run)
        arguments = [CAIRNCTL, "archive", run, "--to", self.target, "--settle", "0", "--yes"]
        written = subprocess.run(arguments, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        for folder in (self.folder.parent, Path(os.environ["XDG_CACHE_HOME"]).parent):
            written += b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        self.assertIn(self.target.encode(), written)
        for secret in (ACCESS_KEY, SECRET_KEY):
            self.assertNotIn(secret.encode(), written)


if __name__ == "__main__":
    unittest.main(verbosity=2)
