# SPDX-License-Identifier: GPL-3.0-or-later
"""What Cairn makes from old checkpoints loads in the real libraries, and equals the same thing done in Python."""

import contextlib
import json
import os
import subprocess
import sys
import unittest
import zipfile

import diffusers
import lightning
import peft
import safetensors.torch
import torch
import trainers
import transformers
from harness import CAIRNCTL, CairnTest, contents
from torch import nn


def load(path):
    path = str(path)
    return safetensors.torch.load_file(path) if path.endswith(".safetensors") else torch.load(path, weights_only=True)


def assert_same(actual, expected):
    """Bit for bit, since not every dtype can be compared."""
    assert sorted(actual) == sorted(expected), (sorted(actual), sorted(expected))
    for name, tensor in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (tensor.dtype, tensor.shape), name
        flat = [each.flatten().clone().view(torch.uint8) for each in (actual[name], tensor)]
        assert torch.equal(*flat), name


def tied_weights(seed):
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Embedding(300, 400), nn.BatchNorm1d(400), nn.Linear(400, 300).bfloat16())
    model[2].weight = model[0].weight
    model[1].num_batches_tracked += seed
    return model.state_dict()


class Derived(CairnTest):
    def save(self, name, value):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(value, path)
        return path

    def refused(self, *arguments, status=1):
        """The message of a refusal that changed nothing."""
        before = contents(self.folder)
        message = self.cairn(*arguments, "--yes", status=status)["error"]["message"]
        self.assertEqual(contents(self.folder), before)
        return message

    def run_example(self, folder):
        """What the README's code defines."""
        names, working = {}, os.getcwd()
        os.chdir(folder)
        try:
            exec((folder / "README.md").read_text().split("```python")[1].split("```")[0], names)
        finally:
            os.chdir(working)
        return names

    def test_every_dtype_and_layout_exports(self):
        base = torch.randn(6, 10)
        weights = {f"as.{str(t)[6:]}": base.abs().to(t) for t in (torch.float64, torch.half, torch.int8, torch.bool)}
        weights |= {f"new.{str(t)[6:]}": base.abs().to(t) for t in (torch.float8_e4m3fn, torch.uint16)}
        weights |= {"a.turned": base.t(), "a.cut": base[1:, ::3], "a.empty": base[:0], "scale": base[0, 0]}
        weights |= {"a.complex": torch.randn(3, dtype=torch.complex64), 'a.ü"': torch.ones(1).expand(5, 2)}
        source = self.save("run/epoch_1.pt", {"epoch": 1, "model": weights, "val_loss": 0.25})
        for kind in ("pt", "safetensors"):
            out = self.folder / "made" / kind
            reply = self.cairn("export", source, "--to", out, "--format", kind, "--yes")
            self.assertEqual(reply["output"], str(out / f"model.{kind}"))
            assert_same(self.run_example(out)["state_dict"], weights)
            self.assertIn("val_loss: 0.25", (out / "README.md").read_text())
        self.cairn("undo", source.parent, "--yes")
        self.cairn("undo", self.folder / "made", "--yes")
        self.assertEqual(list(contents(self.folder)), ["run/epoch_1.pt"])

    def test_export_casts_renames_and_chooses(self):
        weights = tied_weights(1)
        average = {f"module._orig_mod.{name}": tensor for name, tensor in tied_weights(2).items()}
        average["module._orig_mod.1.weight"][0] = 65520
        source = self.save("run/epoch_1.pt", {"G": weights, "D": {"a.w": torch.ones(2)}, "G_ema": average})
        (self.folder / "run/tokenizer.json").write_text("{}")
        (self.folder / "labels.txt").write_text("cat")
        out = self.folder / "out"
        self.assertIn("choose one: G, D", self.refused("export", source, "--to", out))
        self.assertIn("no model 'E'", self.refused("export", source, "--to", out, "--model", "E"))

        out.mkdir()
        options = ["--ema", "--strip-prefixes", "--dtype", "float16", "--add", self.folder / "labels.txt"]
        reply = self.cairn("export", source, "--to", out, *options, "--yes")
        self.assertIn("overflow float16 and become infinite in 1 tensor, first in '1.weight'", reply["notes"][0])
        expected = {name[17:]: t.half() if t.is_floating_point() else t for name, t in average.items()}
        made = load(out / "model.pt")
        assert_same(made, expected)
        self.assertEqual(made["0.weight"].data_ptr(), made["2.weight"].data_ptr())
        self.assertEqual(
            sorted(contents(out)),
            ["README.md", "SHA256SUMS", "labels.txt", "model.pt", "provenance.json", "tokenizer.json"],
        )
        self.assertIn("already exists", self.refused("export", source, "--to", out, "--model", "G"))

    def test_a_hugging_face_export_loads_from_pretrained(self):
        config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=2, n_head=1)
        config.bos_token_id = config.eos_token_id = 0
        model = transformers.GPT2LMHeadModel(config)
        source = self.folder / "run/checkpoint-5"
        model.save_pretrained(source, max_shard_size=4000)
        self.assertTrue((source / "model.safetensors.index.json").exists())
        self.save("run/checkpoint-5/optimizer.pt", torch.optim.Adam(model.parameters()).state_dict())
        (source / "trainer_state.json").write_text(json.dumps({"global_step": 5, "log_history": []}))
        self.cairn("compress", source, "--format", "pack", "--force", "--yes")
        for options, dtype in (([], torch.float32), (["--format", "pt", "--dtype", "bf16"], torch.bfloat16)):
            out = self.folder / str(dtype)
            self.cairn("export", source, "--to", out, *options, "--yes")
            loaded = self.run_example(out)["model"]
            assert_same(loaded.state_dict(), {name: t.to(dtype) for name, t in model.state_dict().items()})
            self.assertEqual(len(contents(out)), 6)

    def test_a_lora_export_loads_on_its_base(self):
        config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
        config.bos_token_id = config.eos_token_id = 0
        transformers.GPT2LMHeadModel(config).save_pretrained(self.folder / "base")
        tokens = torch.tensor([[1, 2, 3]])
        for task in ("CAUSAL_LM", None):
            source = self.folder / f"runs/{task}/checkpoint-5"
            with contextlib.chdir(self.folder):  # so that the adapter names its base by a relative path
                base = transformers.GPT2LMHeadModel.from_pretrained("base")
                lora = peft.LoraConfig(
                    task_type=task, r=2, target_modules=["c_attn"], fan_in_fan_out=True, init_lora_weights=False
                )
                model = peft.get_peft_model(base, lora).eval()
                model.save_pretrained(source)
            (source / "trainer_state.json").write_text(json.dumps({"global_step": 5, "log_history": []}))
            out = self.folder / f"out/{task}"
            self.cairn("export", source, "--to", out, "--yes")
            self.assertTrue(torch.equal(self.run_example(out)["model"](tokens).logits, model(tokens).logits))
            facts = json.loads((out / "provenance.json").read_text())
            self.assertEqual(facts["base_model"], str(self.folder / "base"))
            self.assertEqual(facts["hyper_parameters"]["adapter"]["r"], 2)

    def test_a_diffusers_export_loads_from_pretrained(self):
        blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "block_out_channels": [4]}
        model = diffusers.UNet2DModel(sample_size=4, norm_num_groups=2, attention_head_dim=2, **blocks)
        source = self.folder / "run/checkpoint-5"
        model.save_pretrained(source / "unet")
        self.save("run/checkpoint-5/optimizer.bin", torch.optim.Adam(model.parameters()).state_dict())
        self.cairn("export", source, "--to", self.folder / "out", "--yes")
        assert_same(self.run_example(self.folder / "out")["model"].state_dict(), model.state_dict())

    def test_a_lightning_export_rebuilds_its_module(self):
        class Net(lightning.LightningModule):
            def __init__(self, sizes, options):
                super().__init__()
                self.save_hyperparameters()
                self.layer = nn.Linear(*sizes, **options)

        model, source = Net([3, 2], {"bias": False}), self.folder / "run/epoch=0-step=0.ckpt"
        trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_checkpointing=False)
        trainer.strategy.connect(model)
        trainer.save_checkpoint(source)
        self.cairn("export", source, "--to", self.folder / "out", "--yes")
        names = self.run_example(self.folder / "out")
        rebuilt = Net(**names["hparams"])
        rebuilt.load_state_dict(names["state_dict"])
        assert_same(rebuilt.state_dict(), model.state_dict())

    def test_averages_equal_pythons(self):
        saved = {epoch: tied_weights(epoch) for epoch in (1, 2, 9, 10)}
        files = {
            epoch: self.save(f"run/epoch_{epoch}.pt", {"state_dict": weights, "val_loss": abs(epoch - 2.0)})
            for epoch, weights in saved.items()
        }
        picks = {
            "some.pt": ([files[10], files[1], files[9]], (1, 9, 10)),
            "last.safetensors": ([self.folder / "run", "--last", 2], (9, 10)),
            "best.pt": ([self.folder / "run", "--best", 3], (1, 2, 9)),
        }
        for name, (arguments, epochs) in picks.items():
            made = load(self.cairn("average", *arguments, "--to", self.folder / "out" / name, "--yes")["output"])
            expected = {
                key: (sum(saved[epoch][key].double() for epoch in epochs) / len(epochs)).to(newest.dtype)
                if newest.is_floating_point()
                else newest
                for key, newest in saved[epochs[-1]].items()
            }
            assert_same(made, expected)
            self.assertEqual(made["0.weight"].data_ptr() == made["2.weight"].data_ptr(), name.endswith(".pt"))

        odd = self.save("odd.pt", saved[1] | {"1.bias": torch.ones(3)})
        for other, says in (
            (odd, "'1.bias' has the shape"),
            (self.save("few.pt", {"0.weight": torch.ones(1)}), "'0.w"),
        ):
            self.assertIn(says, self.refused("average", files[1], other, "--to", self.folder / "x.pt"))
        self.assertIn("already exists", self.refused("average", files[1], files[2], "--to", odd))

    def test_only_weights_in_the_optimizer_files_are_refused(self):
        fixtures = os.path.join(os.path.dirname(__file__), "../fixtures")
        subprocess.run(["cp", "-R", os.path.join(fixtures, "deepspeed"), self.folder], check=True)
        step = next(path.parent for path in self.folder.rglob("zero_pp_rank_0*model_states.pt"))
        for arguments in (["export", step, "--to", self.folder / "out"], ["strip", step, "--force"]):
            self.assertIn("no weights outside its optimizer state", self.refused(*arguments))

    def test_full_files_become_incremental_and_stand_alone_again(self):
        saved = {}
        for epoch, model, optimizer, _ in trainers.train(7):
            saved[epoch] = trainers.snapshot(model)
            state = {"model_state_dict": model.state_dict(), "optimizer_state_dict": optimizer.state_dict()}
            self.save(f"checkpoint_epoch_{epoch}.pt", {"epoch": epoch, **state})
        original = contents(self.folder)
        files = {epoch: self.folder / f"checkpoint_epoch_{epoch}.pt" for epoch in saved}
        self.cairn("incremental", self.folder, "--full-every", 4, "--yes")
        bases = {epoch: load(file).get("base_checkpoint") for epoch, file in files.items()}
        self.assertEqual(list(bases.values()), [None, *[str(files[1])] * 2, None, *[str(files[4])] * 2, None])
        self.assertNotIn("0.weight", load(files[2])["model_state_dict"])
        for epoch, file in files.items():
            assert_same(trainers.load_incremental(file, weights_only=True), saved[epoch])

        self.assertEqual(len(self.cairn("standalone", self.folder, "--yes")["items"]), 4)
        for epoch, file in files.items():
            assert_same(load(file)["model_state_dict"], saved[epoch])
        files[1].rename(self.folder / "away")
        self.assertIn("which is gone", str(self.cairn("undo", self.folder, "--yes", status=1)))
        (self.folder / "away").rename(files[1])
        for _ in range(2):
            self.cairn("undo", self.folder, "--yes")
        self.assertEqual(contents(self.folder), original)

    def test_the_trainer_loads_what_is_registered(self):
        base = self.folder / "saved"
        saved = trainers.write_registry(base, 3)
        source = self.save("new.pt", {"model_state_dict": saved[1], "epoch": 4})
        self.cairn("register", source, "--to", base, "--model", "net", "--metric", "loss=1", "--limit", 2, "--yes")
        assert_same(trainers.load_registry(base, "performance_score"), saved[1])
        self.assertEqual(len(list(base.glob("net/*.pt"))), 2)

    def test_a_file_over_4_gib_is_written_in_little_memory(self):
        source = self.folder / "huge.safetensors"
        count = 2**30 + 1024
        tensors = {"a.big": ("F32", [count], 0, 4 * count), "b.after": ("F32", [1], 4 * count, 4 * count + 4)}
        header = json.dumps({k: {"dtype": t, "shape": s, "data_offsets": o} for k, (t, s, *o) in tensors.items()})
        with source.open("wb") as file:
            file.write(len(header).to_bytes(8, "little") + header.encode())
            file.seek(4 * count - 4, os.SEEK_CUR)
            file.write(torch.tensor([1.0, 2.0]).numpy().tobytes())
        # Through a small process, since a child's peak starts from its parent's.
        measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2);"
        measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        command = [CAIRNCTL, "export", source, "--to", self.folder / "out", "--settle", "0", "--yes"]
        self.assertLess(int(subprocess.check_output([sys.executable, "-c", measure, *command])), 400_000)
        made = torch.load(self.folder / "out/model.pt", weights_only=True, mmap=True)
        self.assertEqual((len(made["a.big"]), made["a.big"][-1].item(), made["b.after"].item()), (count, 1, 2))
        self.assertIsNone(zipfile.ZipFile(self.folder / "out/model.pt").testzip())


if __name__ == "__main__":
    unittest.main(verbosity=2)
