# SPDX-License-Identifier: GPL-3.0-or-later
"""Accelerate and Ray Train resume, and save again, after each kind of change.

Both trust what they find. Accelerate takes every name in `checkpoints/` for a numbered save, and Ray Train refuses to
start if its snapshot lists a save that is gone.
"""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from harness import CairnTest, contents, weights
from safetensors.torch import load_file, save_file

SAVES = 6
BEST = 3
ALL = list(range(1, SAVES + 1))
SNAPSHOT = "checkpoint_manager_snapshot.json"
# The trainers read these as they are imported, which is why none is imported above.
SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray on the loopback address on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_TRAIN_V2_ENABLED": "1",
    # The rest only save time, most of all on a busy machine.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.1",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_worker_niceness": "0",
    # Ray's workers may have to import this file.
    "PYTHONPATH": str(Path(__file__).resolve().parent),
}


def setUpModule():
    home = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    # Without this file Ray asks the clouds' metadata services where it is, even with its usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    unittest.enterModuleContext(mock.patch.dict(os.environ, SETTINGS, HOME=str(home)))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        del os.environ[name]


class Training:
    """Each step is the same in every attempt, so a resume that lost anything ends with other weights."""

    def __init__(self):
        torch.manual_seed(0)
        self.model = torch.nn.Linear(64, 64)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=0.01)
        self.step = 0

    def advance(self):
        self.step += 1
        batch = torch.randn(8, 64, generator=torch.Generator().manual_seed(self.step))
        self.optimizer.zero_grad()
        self.model(batch).square().mean().backward()
        self.optimizer.step()

    def state_dict(self):
        return {"step": self.step}

    def load_state_dict(self, state):
        self.step = state["step"]


def loss_at(step):
    return 1.0 + abs(step - BEST)


def weights_at(step):
    """Those of a training that was never interrupted."""
    training = Training()
    while training.step < step:
        training.advance()
    return training.model.state_dict()


def ray_worker(config):
    import ray.train

    training = Training()
    if checkpoint := ray.train.get_checkpoint():
        folder = Path(checkpoint.path)
        training.model.load_state_dict(load_file(folder / "model.safetensors"))
        training.optimizer.load_state_dict(torch.load(folder / "optimizer.pt"))
        training.load_state_dict(json.loads((folder / "progress.json").read_text()))
    for _ in range(config["saves"]):
        training.advance()
        with tempfile.TemporaryDirectory() as name:
            save_file(training.model.state_dict(), f"{name}/model.safetensors")
            torch.save(training.optimizer.state_dict(), f"{name}/optimizer.pt")
            Path(name, "progress.json").write_text(json.dumps(training.state_dict()))
            metrics = {"step": training.step, "val_loss": loss_at(training.step)}
            numbered = f"checkpoint_{training.step - 1:06}" if config["numbered"] else None
            ray.train.report(metrics, ray.train.Checkpoint.from_directory(name), checkpoint_dir_name=numbered)


class Changes:
    """The cases that every trainer goes through. Saves are named by their steps, which count from 1.

    A trainer gives `train(run, saves)`, which resumes if it can and returns the folder of its last save;
    `saves_in(run)`, the folders in order; and `assert_in_order(steps)`, for what it needs to find on disk.
    """

    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve() / "a/b/c/work"
        cls.train(cls.original, SAVES)

    def setUp(self):
        super().setUp()
        shutil.copytree(self.original, self.folder, dirs_exist_ok=True)
        self.save = dict(zip(ALL, self.saves_in(self.folder), strict=True))

    def assert_weights(self, folder, step):
        torch.testing.assert_close(load_file(folder / "model.safetensors"), dict(weights_at(step)))

    def assert_resumes(self, left=ALL):
        """`left` are the saves that the change should have left."""
        self.assertEqual(self.saves_in(self.folder), [self.save[step] for step in left])
        self.assert_in_order(left)
        saved = self.train(self.folder, 1)
        self.assertEqual(self.step_of(saved), left[-1] + 1)
        self.assert_weights(saved, left[-1] + 1)

    def change(self, *arguments):
        reply = self.cairn(*arguments, "--yes")
        self.assertTrue(reply["applied"], reply)
        return reply

    def scanned(self):
        """The checkpoints that a scan finds, by the names of their folders."""
        (run,) = self.cairn("scan", self.folder)["runs"]
        return {Path(checkpoint["path"]).name: checkpoint for checkpoint in run["checkpoints"]}

    def prune(self, *flags):
        """Leaves the best and the last two, whether or not the trainer has recorded a best."""
        self.cairn("pin", self.save[BEST])
        self.change("prune", self.folder, "--keep-last", 2, *flags)

    def pack(self, *flags):
        older = [self.save[1], self.save[2]]
        self.change("compress", *older, *flags)
        for folder in older:
            self.assertFalse((folder / "model.safetensors").exists())

    def test_no_change(self):
        self.assertEqual(list(self.scanned()), [folder.name for folder in self.save.values()])
        self.assert_resumes()

    def test_note_and_pin(self):
        self.cairn("note", self.save[4], "before the spike")
        self.cairn("pin", self.save[5])
        self.assert_resumes()
        self.assertEqual(self.scanned()[self.save[4].name]["note"], "before the spike")
        self.assertTrue(self.scanned()[self.save[5].name]["pinned"])

    def test_rank(self):
        # Neither trainer writes a log of its own. The folders are numbered from 0.
        rows = (f"{step - 1},{loss_at(step)}\n" for step in ALL)
        (self.folder / "metrics.csv").write_text("step,val_loss\n" + "".join(rows))
        self.cairn("rank", self.folder, "--metric", "val_loss", "--mode", "min")
        self.assert_resumes()

    def test_prune(self):
        self.prune()
        self.assert_resumes([BEST, 5, 6])

    def test_permanent_prune(self):
        self.prune("--permanent")
        self.assert_resumes([BEST, 5, 6])

    def test_removing_the_newest(self):
        overrides = self.cairn("remove", self.save[6])["overrides"]
        self.change("remove", self.save[6], "--force", ",".join(overrides))
        self.assert_resumes([1, 2, 3, 4, 5])

    def test_promote_and_keep_a_copy(self):
        promoted = self.folder / self.change("promote", self.save[2])["destination"]
        kept = self.folder / self.cairn("pin", self.save[1], "--copy")["copy"]
        self.assert_resumes()
        self.assert_weights(promoted, 2)
        self.assert_weights(kept, 1)

    def test_compress(self):
        self.pack("--format", "gzip")
        self.assert_resumes()

    def test_pack(self):
        self.pack("--format", "pack", "--delta")
        self.assert_resumes()
        # The trainer may have rotated away the save that this one is coded against.
        self.change("restore", self.save[2])
        self.assert_weights(self.save[2], 2)

    def test_restore(self):
        self.pack("--format", "pack", "--delta")
        self.change("restore", self.folder)
        self.assertEqual(contents(self.folder), contents(self.original))
        self.assert_resumes()

    def test_strip(self):
        self.change("strip", self.save[2])
        self.assertEqual(list(self.save[2].glob("optimizer.*")), [])
        self.assert_resumes()
        self.assert_weights(self.save[2], 2)

    def test_undo(self):
        self.prune()
        self.change("undo", self.folder)
        self.assertEqual(contents(self.folder), contents(self.original))
        self.assert_resumes()

    def test_putting_back(self):
        self.prune()
        self.change("trash", self.folder, "--restore", self.save[2])
        self.assert_resumes([2, BEST, 5, 6])

    def test_emptying_the_trash(self):
        self.prune()
        self.change("trash", self.folder, "--empty")
        self.assert_resumes([BEST, 5, 6])


class Accelerate(Changes, CairnTest):
    @classmethod
    def train(cls, run, saves):
        from accelerate import Accelerator
        from accelerate.utils import ProjectConfiguration

        project = ProjectConfiguration(str(run), automatic_checkpoint_naming=True, total_limit=SAVES)
        accelerator = Accelerator(cpu=True, project_config=project)
        training = Training()
        training.model, training.optimizer = accelerator.prepare(training.model, training.optimizer)
        accelerator.register_for_checkpointing(training)
        if (run / "checkpoints").exists():
            accelerator.load_state()
            project.iteration = training.step  # Accelerate would count from 0 again
        for _ in range(saves):
            training.advance()
            saved = accelerator.save_state()
        return Path(saved)

    def saves_in(self, run):
        return sorted(run.glob("checkpoints/checkpoint_*"))

    def step_of(self, folder):
        return torch.load(folder / "custom_checkpoint_0.pkl")["step"]

    def assert_in_order(self, steps):
        self.assertEqual(sorted(os.listdir(self.folder / "checkpoints")), [self.save[step].name for step in steps])

    def test_a_change_aimed_at_the_folder_of_saves(self):
        self.change("prune", self.folder / "checkpoints", "--keep-last", 2)
        self.assert_resumes([5, 6])
        self.assertTrue((self.folder / ".cairn").is_dir())

    def test_state_among_the_saves_moves_up(self):
        # Cairn 0.1.0 took `checkpoints/` for the run.
        state = self.folder / "checkpoints/.cairn"
        state.mkdir()
        note = {"path": self.save[4].name, "text": "before the spike", "time": "2026-01-01T00:00:00", "user": "ada"}
        (state / "pins.json").write_text(json.dumps({"version": 1, "pins": [{"path": self.save[2].name}]}))
        (state / "notes.json").write_text(json.dumps({"version": 1, "notes": [note]}))
        (state / "lock").touch()

        def assert_remembered():
            self.assertTrue(self.scanned()[self.save[2].name]["pinned"])
            self.assertEqual(self.scanned()[self.save[4].name]["note"], note["text"])

        assert_remembered()
        self.assertFalse((self.folder / ".cairn").exists(), "a scan changes nothing")
        self.change("prune", self.folder, "--keep-last", 3)
        self.assert_resumes([2, 4, 5, 6])
        self.assertTrue((self.folder / ".cairn").is_dir())
        assert_remembered()


class RayTrain(Changes, CairnTest):
    @classmethod
    def setUpClass(cls):
        import ray

        cls.enterClassContext(
            ray.init(
                address="local",
                num_cpus=1,
                num_gpus=0,
                resources={"TPU": 0},  # or a machine that has one would ask its metadata service about it
                include_dashboard=False,
                log_to_driver=False,
                object_store_memory=100 << 20,
                _node_ip_address="127.0.0.1",
                _temp_dir=cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
            )
        )
        super().setUpClass()

    @classmethod
    def train(cls, run, saves, numbered=True):
        from ray.train import CheckpointConfig, RunConfig
        from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

        # With a score, the snapshot is in the order of the scores and not of the saves.
        keep = CheckpointConfig(SAVES, checkpoint_score_attribute="val_loss", checkpoint_score_order="min")
        config = RunConfig(name=run.name, storage_path=str(run.parent), checkpoint_config=keep)
        work = {"saves": saves, "numbered": numbered}
        trainer = DataParallelTrainer(ray_worker, train_loop_config=work, run_config=config)
        return Path(trainer.fit().checkpoint.path)

    def saves_in(self, run):
        return sorted(path for path in run.glob("checkpoint_*") if path.is_dir())

    def step_of(self, folder):
        return json.loads((folder / "progress.json").read_text())["step"]

    def assert_in_order(self, steps):
        """The snapshot is the one that Ray wrote, less the saves that are gone."""
        expected = json.loads((self.original / SNAPSHOT).read_text())
        entries = zip(expected["checkpoint_results"], expected["checkpoint_report_indices"], strict=True)
        left = [(result, index) for result, index in entries if result["metrics"]["step"] in steps]
        expected["checkpoint_results"] = [result for result, _ in left]
        expected["checkpoint_report_indices"] = [index for _, index in left]
        expected["latest_checkpoint_result"] = max(left, key=lambda entry: entry[1])[0]
        self.assertEqual(json.loads((self.folder / SNAPSHOT).read_text()), expected)

    def test_saves_that_ray_names_by_their_time(self):
        run = self.folder.with_name("timed")
        self.train(run, SAVES, numbered=False)
        saves = self.saves_in(run)
        self.cairn("pin", saves[BEST - 1])
        self.cairn("prune", run, "--keep-last", 2, "--yes")
        self.assertEqual(self.saves_in(run), [saves[BEST - 1], *saves[-2:]])
        self.assert_weights(self.train(run, 1, numbered=False), SAVES + 1)

    def test_putting_back_after_the_trainer_has_saved_again(self):
        from ray.train import Result

        self.change("remove", self.save[2])
        self.assert_resumes([1, 3, 4, 5, 6])
        self.change("trash", self.folder, "--restore", self.save[2])
        result = Result.from_path(self.folder)
        self.assertCountEqual([metrics["step"] for _, metrics in result.best_checkpoints], [*ALL, SAVES + 1])
        self.assert_weights(Path(result.checkpoint.path), SAVES + 1)


class PushToHub(CairnTest):
    """A Trainer that pushes to the Hub uploads its whole folder but for the checkpoints, and so `.cairn/` too."""

    def notes_of_a_prune(self, push_to_hub):
        from transformers import TrainingArguments

        arguments = TrainingArguments(str(self.folder), push_to_hub=push_to_hub, report_to="none", use_cpu=True)
        for step in (1, 2, 3):
            folder = self.folder / f"checkpoint-{step}"
            folder.mkdir()
            torch.save(arguments, folder / "training_args.bin")
            (folder / "model.safetensors").write_bytes(weights(step))
            (folder / "trainer_state.json").write_text(json.dumps({"global_step": step, "log_history": []}))
        plan = self.cairn("prune", self.folder, "--keep-last", 1)
        self.assertEqual(len(plan["remove"]), 2)
        return "\n".join(plan["notes"])

    def test_a_plan_that_fills_the_trash_warns(self):
        self.assertIn("push_to_hub", self.notes_of_a_prune(push_to_hub=True))

    def test_a_trainer_that_does_not_push_gets_no_warning(self):
        self.assertNotIn("push_to_hub", self.notes_of_a_prune(push_to_hub=False))


if __name__ == "__main__":
    unittest.main(buffer=True, verbosity=2)
