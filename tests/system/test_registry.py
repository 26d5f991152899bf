# SPDX-License-Identifier: GPL-3.0-or-later
"""Registering, and publishing through a stand-in for the wandb program."""

import json
import os
import re
import shutil
import time
import unittest
from pathlib import Path

from harness import CairnTest, contents

SAMPLE = Path(__file__).resolve().parents[2] / "resources/samples/classifier/overfit/epoch_100.pt"


class RegistryTest(CairnTest):
    def setUp(self):
        super().setUp()
        self.base = self.folder / "models/saved"
        self.source = shutil.copy(SAMPLE, self.folder / "-$(x) a;b.pt")

    def register(self, *options, status=0, **metrics):
        given = [part for name, value in metrics.items() for part in ("--metric", f"{name}={value}")]
        return self.cairn("register", self.source, "--to", self.base, "--model", "m", *given, *options, status=status)

    def entries(self):
        return json.loads((self.base / "checkpoint_metadata.json").read_text())["m"]

    def scores(self):
        self.assertEqual(sorted(map(str, self.base.glob("m/*.pt"))), sorted(e["file_path"] for e in self.entries()))
        return [entry["performance_score"] for entry in self.entries()]


class Registering(RegistryTest):
    def test_the_score(self):
        for score, metrics in (
            (80 + 25 + 45 + 40, {"loss": 0.25, "val_loss": 1, "accuracy": 0.9, "val_accuracy": 0.8}),
            (100, {"loss": -3, "val_loss": 0}),
            (100, {"loss": "nan"}),
            (20 - 5 + 10, {"reward": 2, "pnl": -1, "training_samples": 5000}),
            (3, {"training_samples": 30}),
            (0.1, {"reward": -7}),
            (4, {"f1": 4, "accuracy": 0}),
            (10, {"bleu": 40}),
            (0.1, {"accuracy": 0, "f1": 4}),
        ):
            reply = self.register(**metrics)
            self.assertAlmostEqual(reply["score"], score)
            self.assertAlmostEqual(sum(term["points"] for term in reply["terms"]), score)
        self.register(status=1, accuracy="nan")
        self.assertFalse(self.base.exists())

    def test_the_entry_and_its_undoing(self):
        output = Path(self.register("--type", "mlp", "--yes", loss=1, training_samples=10)["output"])
        (entry,) = self.entries()
        self.assertEqual(output.read_bytes(), SAMPLE.read_bytes())
        self.assertEqual(output.name, "m_" + re.sub("[-:]", "", entry["created_at"][:19]).replace("T", "_") + ".pt")
        known = {name: value for name, value in entry.items() if value is not None and name != "created_at"}
        names = {"checkpoint_id": output.stem, "model_name": "m", "model_type": "mlp", "file_path": str(output)}
        numbers = {"file_size_mb": SAMPLE.stat().st_size / 2**20, "performance_score": 51, "loss": 1, "epoch": 100}
        self.assertEqual((known, len(entry)), (names | numbers, 18))
        self.cairn("undo", self.base, "--yes")
        self.assertEqual(contents(self.base), {})

    def test_save_or_skip(self):
        for reward in (9.5, 9.6, 9.7, 9.8, 10):
            self.register("--yes", reward=reward)
        self.assertIn("neither beats", self.register("--yes", reward=8.9)["skipped"][0]["reason"])
        self.assertTrue(self.register(reward=9)["output"])  # 90% of the highest
        self.assertTrue(self.register("--force", reward=1)["output"])
        self.assertTrue(self.register("--limit", 6, reward=1)["output"])
        self.register("--yes", reward=10.1)
        self.assertIsNone(self.register(reward=9.4)["output"])  # over 100 it takes 99.9%
        self.assertEqual(len(self.scores()), 6)  # nothing rotates without a limit

    def test_rotation_keeps_what_is_protected(self):
        pinned = self.register("--yes", reward=1)["output"]
        self.cairn("pin", pinned)
        for reward in (3, 2):
            self.register("--yes", reward=reward)
        reply = self.register("--limit", 1, "--yes", reward=4)
        self.assertEqual((self.scores(), reply["skipped"][0]["path"]), ([10, 40], pinned))
        self.register("--limit", 1, "--force", "--yes", reward=0.5)
        self.assertEqual(self.scores(), [10, 40, 5])
        self.cairn("trash", self.base, "--restore", reply["remove"][0]["path"], "--yes")
        self.assertEqual(self.scores(), [10, 40, 5, 30])

    def test_a_new_name_follows_those_that_ran_ahead_of_the_clock(self):
        self.register("--yes", reward=1)
        ahead = time.strftime("m_%Y%m%d_%H%M%S.pt", time.localtime(time.time() + 300))
        shutil.copy(SAMPLE, self.base / "m" / ahead)
        self.assertGreater(Path(self.register(reward=2)["output"]).name, ahead)

    def test_another_file_of_that_name_is_left_alone(self):
        self.base.mkdir(parents=True)
        for text in ('{"other": 1}', '{"m": ['):
            (self.base / "checkpoint_metadata.json").write_text(text)
            self.register("--yes", status=1, loss=1)
            self.assertEqual(contents(self.base), {"checkpoint_metadata.json": text.encode()})


class Publishing(RegistryTest):
    def publish(self, path, script, *options, status=0):
        programs = self.folder / "bin"
        programs.mkdir(exist_ok=True)
        if script:
            (programs / "wandb").write_text(f'#!/bin/sh\nprintf \'%s\\n\' "$@" >"$0.arguments"\n{script}\n')
            (programs / "wandb").chmod(0o755)
        return self.cairn("publish", path, *options, status=status, env=os.environ | {"PATH": str(programs)})

    def test_a_registry_gets_its_own_fields(self):
        path = self.register("--yes", loss=1)["output"]
        self.publish(path, "true")
        self.assertFalse((self.folder / "bin/wandb.arguments").exists())
        reply = self.publish(path, "true", "--project", "team/vision", "--yes")
        expected = f"artifact put --name team/vision/m_checkpoint --type model --id {reply['run_id']} {path}"
        self.assertEqual((self.folder / "bin/wandb.arguments").read_text().splitlines(), expected.split())
        (entry,) = self.entries()
        self.assertEqual((entry["wandb_artifact_name"], entry["wandb_run_id"]), ("m_checkpoint", reply["run_id"]))
        self.cairn("undo", self.base, "--yes")
        self.assertIsNone(self.entries()[0]["wandb_run_id"])

    def test_another_run_remembers_it_and_no_shell_sees_the_name(self):
        (self.folder / "$(run) 1").mkdir()
        path = shutil.copy(SAMPLE, self.folder / "$(run) 1")
        reply = self.publish(path, "true", "--yes")
        self.assertEqual((self.folder / "bin/wandb.arguments").read_text().splitlines()[-1], path)
        recorded = self.cairn("scan", path)["runs"][0]["checkpoints"][0]["publication"]
        self.assertEqual(recorded, {"artifact": "--run--1_checkpoint", "run_id": reply["run_id"]})

    def test_failures_are_explained_and_nothing_is_recorded(self):
        path = self.register("--yes", loss=1)["output"]
        for script, says in (
            (None, "pip install wandb"),
            ("echo 'Error: No API key configured. Use `wandb login` to log in.' >&2; exit 1", "not logged in"),
            ("echo starting; echo 'Error: quota exceeded'; exit 1", "the upload failed: Error: quota exceeded"),
        ):
            self.assertIn(says, self.publish(path, script, "--yes", status=1)["error"]["message"])
            self.assertIsNone(self.entries()[0]["wandb_artifact_name"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
