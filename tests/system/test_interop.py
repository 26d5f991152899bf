# SPDX-License-Identifier: GPL-3.0-or-later
"""After a prune and a promotion, trainers still resume, and load both their own best and the promoted copy."""

import argparse
import collections
import json
import shutil
import unittest

import lightning
import numpy
import torch
import trainers
import transformers
from harness import CairnTest
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger


def assert_same(actual, expected):
    torch.testing.assert_close(dict(actual), dict(expected), rtol=0, atol=0)


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = trainers.network()
        self.epochs_trained = set()

    def training_step(self, batch):
        self.epochs_trained.add(self.current_epoch)
        return self.net(batch).square().mean()

    def validation_step(self, batch):
        self.log("val_loss", 1.0 + abs(self.current_epoch - 2))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.1)


class Interop(CairnTest):
    def tidy(self, run, promoted, removed):
        """Returns the promoted copy."""
        self.cairn("compress", promoted, "--yes")
        source = promoted if promoted.exists() else promoted.with_name(promoted.name + ".gz")
        destination = self.cairn("promote", source, "--yes")["destination"]
        self.assertEqual(len(self.cairn("prune", run, "--keep-last", 1, "--permanent", "--yes")["remove"]), removed)
        return self.folder / destination

    def hugging_face_trainer(self, steps):
        torch.manual_seed(0)
        config = transformers.GPT2Config(
            vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
        )
        data = [{"input_ids": row, "labels": row} for row in torch.randint(16, (16, 8))]
        scores = iter([3, 2, 1, 4, 5, 6] if steps == 12 else [7, 8])
        arguments = transformers.TrainingArguments(
            self.folder,
            max_steps=steps,
            learning_rate=0.01,
            eval_strategy="steps",
            eval_steps=2,
            save_steps=2,
            load_best_model_at_end=True,
            metric_for_best_model="error",
            greater_is_better=False,
            report_to="none",
            use_cpu=True,
            disable_tqdm=True,
        )
        model = transformers.GPT2LMHeadModel(config)
        return transformers.Trainer(
            model, arguments, train_dataset=data, eval_dataset=data, compute_metrics=lambda _: {"error": next(scores)}
        )

    def test_hugging_face(self):
        def load(folder):
            return transformers.GPT2LMHeadModel.from_pretrained(folder).state_dict()

        self.hugging_face_trainer(12).train()
        best, chosen = ({k: v.clone() for k, v in load(self.folder / f"checkpoint-{n}").items()} for n in (6, 4))
        self.cairn("pin", self.folder / "checkpoint-2", "--copy")
        assert_same(load(self.tidy(self.folder, self.folder / "checkpoint-4", 2)), chosen)

        resumed = self.hugging_face_trainer(16)
        resumed.args.save_total_limit = 2
        resumed.train(resume_from_checkpoint=True)
        self.assertEqual(
            [entry["eval_error"] for entry in resumed.state.log_history if "eval_error" in entry],
            [3, 2, 1, 4, 5, 6, 7, 8],
        )
        assert_same(resumed.model.state_dict(), best)
        self.assertFalse((self.folder / "checkpoint-2").exists())
        self.assertEqual(load(self.folder / "cairn-kept/checkpoint-2").keys(), best.keys())

    def fit_lightning(self, epochs, resume_from=None):
        callback = ModelCheckpoint(monitor="val_loss", save_top_k=-1, save_last=True)
        logger = CSVLogger(self.folder, "logs", version=0)
        trainer = lightning.Trainer(
            max_epochs=epochs, callbacks=[callback], logger=logger, accelerator="cpu", enable_progress_bar=False
        )
        model = Regressor()
        data = torch.utils.data.DataLoader(torch.randn(16, 4), batch_size=8)
        trainer.fit(model, data, data, ckpt_path=resume_from)
        return model, callback

    def test_lightning(self):
        self.fit_lightning(6)
        run = self.folder / "logs/version_0"
        source = run / "checkpoints/epoch=1-step=4.ckpt"
        chosen = torch.load(source)["state_dict"]
        copy = self.tidy(run, source, 3)
        assert_same(Regressor.load_from_checkpoint(copy / source.name).state_dict(), chosen)

        model, callback = self.fit_lightning(8, "last")
        self.assertEqual(model.epochs_trained, {6, 7})
        self.assertTrue(callback.best_model_path.endswith("epoch=2-step=6.ckpt"))
        Regressor.load_from_checkpoint(callback.best_model_path)

    def test_registry(self):
        saved = trainers.write_registry(self.folder, 6)
        source = self.folder / "net/net_20260101_000002.pt"
        copy = self.tidy(self.folder, source, 3)
        assert_same(torch.load(copy / source.name)["model_state_dict"], saved[2])
        assert_same(trainers.load_registry(self.folder, "performance_score"), saved[3])
        assert_same(trainers.load_registry(self.folder, "created_at"), saved[6])

    def test_registry_after_a_repair(self):
        saved = trainers.write_registry(self.folder, 4)
        (self.folder / "net/net_20260101_000003.pt").unlink()
        self.cairn("repair", self.folder, "--yes")
        assert_same(trainers.load_registry(self.folder, "performance_score"), saved[2])

    def test_stepdirs(self):
        saved = trainers.write_stepdirs(self.folder, 6)
        (self.folder / "checkpoint-6").rename(self.folder / "checkpoint-6.backup")
        self.cairn("repair", self.folder, "--yes")
        copy = self.tidy(self.folder, self.folder / "checkpoint-2", 3)
        for folder, step in ((copy, 2), (trainers.latest_stepdir(self.folder), 6), (self.folder / "checkpoint-3", 3)):
            self.assertEqual(trainers.load_stepdir(folder)[0], step)
            assert_same(trainers.load_stepdir(folder)[1], saved[step])
        self.assertEqual(json.loads((self.folder / "best_model/best_model_info.json").read_text())["step"], 2)

    def test_incremental(self):
        saved = trainers.write_incremental(self.folder, 11, {})
        copy = self.tidy(self.folder, self.folder / "checkpoint_epoch_6.pt", 5) / "checkpoint_epoch_6.pt"
        for epoch in (3, 11):
            assert_same(trainers.load_incremental(self.folder / f"checkpoint_epoch_{epoch}.pt"), saved[epoch])
        (self.folder / "checkpoint_epoch_5.pt").unlink()
        for options in ({"weights_only": True}, {"mmap": True}):
            assert_same(trainers.load_incremental(copy, **options), saved[6])

    def test_a_stand_alone_copy_keeps_every_other_value(self):
        ring = [1 << 70, -(1 << 40), b"\xff\x00", bytearray(b"ab"), {1, 2}, frozenset({3}), range(3), "é" * 70000]
        extras = {
            "arguments": argparse.Namespace(rate=numpy.float32(0.5), queue=collections.deque([1], 4)),
            "values": ring,
            "again": ring,
            "views": torch.arange(6.0).split(3),
        }
        for options in ({}, {"pickle_protocol": 5}, {"_use_new_zipfile_serialization": False}):
            with self.subTest(**options):
                shutil.rmtree(self.folder)
                self.folder.mkdir()
                saved = trainers.write_incremental(self.folder, 2, extras, **options)
                self.cairn("promote", self.folder / "checkpoint_epoch_2.pt", "--yes")
                copy = torch.load(self.folder / "best_model/checkpoint_epoch_2.pt", weights_only=False)
                self.assertEqual(list(copy["model_state_dict"]), list(saved[2]))
                assert_same(copy["model_state_dict"], saved[2])
                self.assertEqual((copy["arguments"], copy["values"]), (extras["arguments"], ring))
                self.assertEqual(list(map(type, copy["values"])), list(map(type, ring)))
                self.assertIs(copy["again"], copy["values"])
                self.assertEqual(len({view.untyped_storage().data_ptr() for view in copy["views"]}), 1)

    def test_an_incremental_file_leaves_the_trash_with_its_base(self):
        saved = trainers.write_incremental(self.folder, 9, {})
        self.cairn("prune", self.folder, "--keep-last", 1, "--yes")
        self.cairn("trash", self.folder, "--restore", self.folder / "checkpoint_epoch_7.pt", "--yes")
        assert_same(trainers.load_incremental(self.folder / "checkpoint_epoch_7.pt"), saved[7])

    def test_undo_keeps_a_promoted_copy_whose_base_is_lost(self):
        saved = trainers.write_incremental(self.folder, 12, {})
        self.cairn("promote", self.folder / "checkpoint_epoch_2.pt", "--yes")
        (self.folder / "checkpoint_epoch_1.pt").unlink()
        self.cairn("undo", self.folder, "--yes")
        (aside,) = self.cairn("trash", self.folder)["items"]
        assert_same(trainers.load_incremental(aside["location"] + "/checkpoint_epoch_2.pt"), saved[2])

    def test_a_file_does_not_leave_the_trash_for_a_replaced_base(self):
        trainers.write_incremental(self.folder, 12, {})
        self.cairn("prune", self.folder, "--keep-last", 1, "--yes")
        shutil.copy(self.folder / "checkpoint_epoch_9.pt", self.folder / "checkpoint_epoch_5.pt")
        self.cairn("trash", self.folder, "--restore", self.folder / "checkpoint_epoch_7.pt", "--yes", status=1)

    def test_stripped_files_load_without_their_training_state(self):
        *_, (_, model, optimizer, _) = trainers.train(2)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
        states = {"o": [optimizer.state_dict()], "s": scheduler.state_dict(), "rng_state": torch.get_rng_state()}
        torch.save({"net": model.state_dict(), "optimizer": "adam", **states}, self.folder / "epoch_1.pt")
        torch.save((model.state_dict(), optimizer.state_dict(), 7), self.folder / "epoch_2.pt")
        self.cairn("strip", self.folder, "--force", "--yes")
        named, positional = (torch.load(self.folder / f"epoch_{n}.pt", weights_only=True) for n in (1, 2))
        self.assertEqual((list(named), positional[1:]), (["net", "optimizer"], (None, 7)))
        assert_same(named["net"], model.state_dict())
        assert_same(positional[0], model.state_dict())

    def test_a_budget_never_takes_the_base_of_a_survivor(self):
        saved = trainers.write_incremental(self.folder, 12, {})
        while self.cairn("prune", self.folder, "--free", 1, "--permanent", "--yes")["remove"]:
            for path in self.folder.glob("*.pt"):
                assert_same(trainers.load_incremental(path), saved[int(path.stem.split("_")[-1])])
        self.assertEqual(sorted(int(path.stem.split("_")[-1]) for path in self.folder.glob("*.pt")), [1, 3, 9, 12])


if __name__ == "__main__":
    unittest.main(buffer=True, verbosity=2)
