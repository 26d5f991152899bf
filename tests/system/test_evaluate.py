# SPDX-License-Identifier: GPL-3.0-or-later
"""Evaluating with the user's own command, and handing over the one that wins."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import CAIRNCTL, CairnTest, command, contents, trained_weights

SOURCE = Path(__file__).resolve().parents[2]

# Its accuracy is highest for the weights of step 2. It notes each call beside itself.
SCORER = """
import json, pathlib, struct, sys
data = pathlib.Path(sys.argv[1]).read_bytes()
(first,) = struct.unpack_from("<f", data, 8 + struct.unpack_from("<Q", data)[0])
with open(__file__ + ".calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if first == 13:
    sys.exit("unlucky weights")
print('{"accuracy": -1}')
print(json.dumps({"accuracy": 1 / (1 + abs(first - 2)), "by": {"class": float("nan")}, "name": "x"}))
print("done")
"""

# It leaves a child in a session of its own, and both ignore the request to end.
SLEEPER = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    with open(sys.argv[1] + ".part", "w") as file:
        file.write(str(os.getpid()))
    os.rename(sys.argv[1] + ".part", sys.argv[1])
time.sleep(120)
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def has_ended(pid):
    try:
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def read(*arguments):
    return json.loads(subprocess.check_output([CAIRNCTL, *map(str, arguments), "--json"]))


class Evaluating(CairnTest):
    def setUp(self):
        super().setUp()
        self.run_folder = self.folder / "a run; $(x) {out}"
        self.run_folder.mkdir()
        for step in (1, 2, 3, 4):
            self.save(step, step)
        (self.run_folder / "log.csv").write_text("step,loss\n1,4\n2,3\n3,2\n4,1\n")
        self.scorer = self.program("scorer.py", SCORER) + " {checkpoint}"

    def save(self, step, first):
        path = self.run_folder / f"step_{step}.safetensors"
        path.write_bytes(trained_weights(first))
        os.utime(path, (1e9 + step, 1e9 + step))
        return path

    def program(self, name, text):
        (self.folder / name).write_text(text)
        return shlex.join([sys.executable, str(self.folder / name)])

    def evaluate(self, *options, text=None, status=0):
        reply = self.cairn("evaluate", self.run_folder, "--command", text or self.scorer, *options, status=status)
        return reply["results"]

    def calls(self):
        file = self.folder / "scorer.py.calls"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def accuracies(self):
        (run,) = self.cairn("scan", self.run_folder)["runs"]
        return [checkpoint["metrics"].get("accuracy") for checkpoint in run["checkpoints"]]

    def test_scores_join_the_curves_the_ranking_and_pruning(self):
        self.assertEqual(len(self.evaluate()), 4)
        self.assertEqual((self.calls(), (self.run_folder / ".cairn").exists()), ([], False))
        results = self.evaluate("--jobs", 3, "--yes")
        self.assertEqual(results[1]["metrics"], {"accuracy": 1, "by/class": "NaN"})
        self.assertIn([str(self.run_folder / "step_2.safetensors")], self.calls())
        self.assertEqual(read("best", self.run_folder)["path"], str(self.run_folder / "step_2.safetensors"))
        self.cairn("prune", self.run_folder, "--keep-best", 1, "--metric", "accuracy", "--yes")
        self.assertEqual(self.accuracies(), [1, 1 / 3])
        self.assertEqual(
            read("history", self.run_folder)["series"]["accuracy"], [[1, 0.5], [2, 1], [3, 0.5], [4, 1 / 3]]
        )

    def test_results_go_with_the_weights_and_the_command(self):
        self.evaluate("--yes")
        self.cairn("compress", self.run_folder, "--delta", "--force", "--yes")
        self.run_folder = self.run_folder.rename(self.folder / "moved")
        self.assertEqual([result["reused"] for result in self.evaluate("--yes")], [True] * 4)
        self.evaluate("--yes", text=self.scorer + " other")
        self.assertEqual(len(self.calls()), 8)
        self.assertEqual({Path(call[0]).suffix for call in self.calls()}, {".safetensors"})
        self.assertEqual(list(self.run_folder.glob(".cairn/evaluations/*/")), [])
        self.cairn("restore", self.run_folder, "--yes")
        self.save(3, 5)  # with the size and the time that it had
        self.assertEqual(self.accuracies(), [0.5, 1, None, 1 / 3])
        self.assertEqual([result["reused"] for result in self.evaluate("--unscored", "--yes")], [False])
        self.assertEqual(self.accuracies(), [0.5, 1, 0.25, 1 / 3])
        self.evaluate("--again", "--yes")
        self.assertEqual(len(self.calls()), 13)

    def test_the_command_that_was_asked_for_last_is_in_force(self):
        self.evaluate("--yes")
        self.evaluate("--yes", text="""echo '{"accuracy": 0}'""")
        self.assertEqual(self.accuracies(), [0] * 4)
        self.evaluate("--yes")
        self.assertEqual((self.accuracies(), len(self.calls())), ([0.5, 1, 0.5, 1 / 3], 4))

    def test_scores_follow_checkpoints_that_move_within_the_run(self):
        self.evaluate("--yes")
        (self.run_folder / "checkpoints").mkdir()
        for file in self.run_folder.glob("step_*"):
            file.rename(self.run_folder / "checkpoints" / file.name)
        self.assertEqual(self.accuracies(), [0.5, 1, 0.5, 1 / 3])

    def test_a_score_that_does_not_rank_is_pointed_out(self):
        reply = self.cairn("evaluate", self.run_folder, "--command", """echo '{"oddness": {step}}'""", "--yes")
        self.assertIn("whether oddness should be low or high", str(reply["notes"]))
        self.assertIn("not by oddness", str(self.cairn("prune", self.run_folder, "--keep-best", 1)["notes"]))
        chosen = self.cairn("prune", self.run_folder, "--keep-best", 1, "--metric", "oddness", "--mode", "min")
        self.assertEqual([Path(item["path"]).stem for item in chosen["remove"]], ["step_2", "step_3"])

    def test_a_failure_keeps_the_other_results(self):
        self.save(3, 13)
        failed = self.evaluate("--yes", status=1)[2]
        self.assertEqual(failed["error"], "the command exited with status 1: unlucky weights")
        self.assertEqual(Path(failed["log"]).read_text(), "unlucky weights\n")
        self.assertEqual(self.accuracies(), [0.5, 1, None, 1 / 3])
        for text, cause in (("echo 1", "no line that is a JSON object"), ("""echo '{"a": "1"}'""", "has no numbers")):
            self.assertIn(cause, self.evaluate("--yes", text=text, status=1)[0]["error"])

    def test_words_are_split_as_by_a_shell_and_nothing_is_expanded(self):
        self.evaluate("--yes", text=self.scorer + r""" 'a "b"'c "\$HOME \d" \  '' --at={step} > x""")
        self.assertEqual(self.calls()[0][1:], ['a "b"c', r"$HOME \d", " ", "", "--at=1", ">", "x"])
        results = self.evaluate("--yes", text="sh -c 'cat {checkpoint}'", status=1)
        self.assertIn("a shell would read its path as code", results[0]["error"])
        for text, status in (("echo 'a", 2), (" ", 2), ("{checkpoint}", 2), ("no-such-program", 1)):
            self.cairn("evaluate", self.run_folder, "--command", text, "--yes", status=status)

    def test_a_timeout_and_a_stop_end_all_that_it_started(self):
        one, child = self.run_folder / "step_1.safetensors", self.folder / "child"
        sleeper = f"{self.program('sleeper.py', SLEEPER)} {child}"
        reply = self.cairn("evaluate", one, "--command", sleeper, "--timeout", 3, "--yes", status=1)
        self.assertIn("timed out", reply["results"][0]["error"])
        wait_for(lambda: has_ended(child.read_text()))
        child.unlink()
        with subprocess.Popen(
            command("evaluate", one, "--command", sleeper, "--yes"), stdout=subprocess.PIPE
        ) as process:
            wait_for(child.exists)
            process.send_signal(signal.SIGINT)
            self.assertEqual(json.load(process.stdout)["error"]["kind"], "cancelled")
        wait_for(lambda: has_ended(child.read_text()))

    def test_following_takes_each_new_save_once(self):
        self.save(3, 13)
        arguments = command("evaluate", self.run_folder, "--command", self.scorer, "--follow", "--interval", 1, "--yes")
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
            try:
                wait_for(lambda: len(self.calls()) == 4)
                (self.folder / "new").write_bytes(trained_weights(5))
                (self.folder / "new").rename(self.run_folder / "step_5.safetensors")
                wait_for(lambda: self.accuracies()[-1] == 0.25)
            finally:
                process.send_signal(signal.SIGINT)
            self.assertEqual(len(json.load(process.stdout)["results"]), 5)
        self.assertEqual(len(self.calls()), 5)

    def test_results_of_version_1_open_and_a_damaged_one_holds_the_run(self):
        shutil.rmtree(self.run_folder)
        shutil.copytree(SOURCE / "tests/fixtures/evaluations-v1", self.run_folder)
        self.assertEqual(self.accuracies(), [0.5, 1, 0.5])
        next(self.run_folder.glob(".cairn/evaluations/*.json")).write_text("{")
        self.assertEqual(self.cairn("prune", self.run_folder, "--keep-last", 1)["remove"], [])


class HandingOver(CairnTest):
    def sample(self, name):
        return Path(shutil.copytree(SOURCE / "resources/samples" / name, self.folder / Path(name).name))

    def test_an_export_says_what_it_is_and_can_be_checked(self):
        source = self.sample("classifier/overfit") / "epoch_060.pt"
        source.chmod(0o600)
        with (source.parent / "config.yaml").open("a") as config:
            config.write("db: postgres://me:hush@db/x\ndata: https://x/d?sig=hush\ncmd: train --hf_token hush\n")
        self.cairn("promote", source, "--note", "sharpest", "--yes")
        (self.folder / "empty").mkdir()
        for out in (self.folder / "new", self.folder / "empty"):
            self.cairn("export", source, "--to", out, "--yes", umask=0o027)
            self.assertEqual({file.stat().st_mode & 0o777 for file in out.glob("[!.]*")}, {0o640})
            checked = subprocess.check_output(["sha256sum", "-c", "SHA256SUMS"], cwd=out, text=True)
            self.assertEqual(checked.count(": OK"), len(contents(out)) - 1)
            facts = json.loads((out / "provenance.json").read_text())
            self.assertEqual((facts["promotion"]["note"], facts["hyper_parameters"]["lr"]), ("sharpest", 0.002))
            self.assertEqual((facts["origin"]["checkpoint"], facts["origin"]["epoch"]), (str(source), 60))
            self.assertIn("val_loss", facts["metrics"])
            self.assertNotIn("hush", str(facts) + (out / "README.md").read_text())
            self.assertIn("sharpest", (out / "README.md").read_text())

    def test_a_promotion_can_copy_the_weights_alone(self):
        for source in (
            self.sample("classifier/overfit") / "epoch_060.pt",
            self.sample("language/tiny-gpt") / "checkpoint-80",
        ):
            self.cairn("compress", source, "--yes")
            source = next(source.parent.glob(source.name + "*"))
            copy = self.cairn("promote", source, "--weights-only", "--yes")["destination"]
            compared = self.cairn("compare", source, copy)
            self.assertTrue(all(tensor["equal"] for tensor in compared["tensors"]))
            self.assertEqual(
                [name for name in compared["only_in_a"] if "optimizer" not in name and "rng" not in name], []
            )
            self.assertNotIn("optimizer", str([tensor["name"] for tensor in self.cairn("inspect", copy)["tensors"]]))
            self.assertEqual(read("best", source.parent)["path"], str(source))

    def test_a_sound_trainer_checkpoint_needs_no_advice(self):
        (result,) = self.cairn("validate", self.sample("language/tiny-gpt") / "checkpoint-80")["results"]
        self.assertNotIn("weights_only", str(result["findings"]))


if __name__ == "__main__":
    unittest.main(verbosity=2)
