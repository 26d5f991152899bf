"""Each kind of job on a real Slurm, with tasks killed on the way."""

import json
import os
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

from harness import CAIRNCTL, contents
from servers import slurm, ssh_command, sshd, wait_until, why_no_slurm, why_no_sshd

from remote import SOURCE, Gate, RemoteTest


@unittest.skipIf(why_no_slurm(), why_no_slurm())
class Slurm(RemoteTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.enterClassContext(mock.patch.dict(os.environ, SLURM_CONF=str(cls.enterClassContext(slurm()))))

    def plain(self, *arguments, status=0):
        result = subprocess.run([CAIRNCTL, *map(str, arguments), "--json"], capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout)

    def job(self, *options, place=None):
        return self.plain("jobs", place or self.folder, *options)["jobs"][0]

    def ended_job(self):
        wait_until(lambda: time.sleep(0.2) or self.job()["state"] not in ("queued", "running"), "the end of the job")
        return self.job()

    def copy_runs(self):
        """With optimizer state."""
        for name in "ab":
            shutil.copytree(SOURCE / "resources/samples/classifier/overfit", self.folder / name)

    def test_the_script_is_shown_first_and_options_are_remembered(self):
        self.make_run("a")
        options = ("--sbatch", "-p test", "--sbatch", "--time=5", "--sbatch", '--comment=a "b" #c')
        shown = self.cairn("validate", self.folder, "--slurm", *options)
        self.assertIn("\n#SBATCH --partition=test\n#SBATCH --time=5\n", shown["script"])
        self.assertIsNone(shown["job"])
        self.assertEqual(self.plain("jobs", self.folder)["jobs"], [])

        job = self.cairn("validate", self.folder, "--slurm", *options, "--yes")["job"]
        described = subprocess.run(["scontrol", "show", "job", job], capture_output=True, text=True).stdout
        self.assertIn("TimeLimit=00:05:00", described)
        self.assertIn('Comment=a "b" #c', described)
        self.assertEqual(self.ended_job()["id"], job)
        again = self.cairn("validate", self.folder, "--slurm", "--sbatch", "--partition=")["script"]
        self.assertIn("--time=5", again)
        self.assertNotRegex(again, "partition|comment")

    def test_what_slurm_refuses_leaves_no_job(self):
        self.make_run("a")
        error = self.cairn("validate", self.folder, "--slurm", "--sbatch", "-pnone", "--yes", status=1)["error"]
        self.assertIn("invalid partition", error["message"])
        self.assertEqual(self.plain("jobs", self.folder)["jobs"], [])
        self.cairn("validate", self.folder, "--slurm", "--sbatch", "--time=1\nrm -r x", status=2)

    def test_validating_gives_the_verbs_output_and_counts_later(self):
        damaged = self.make_run("a") / "step_2.safetensors"
        self.make_run("b", count=40000)
        damaged.write_bytes(damaged.read_bytes()[:-100])
        report = self.cairn("validate", self.folder, "--slurm", "--tasks", 3, "--yes", "--wait", status=1)
        remembered = list(Path(os.environ["XDG_CACHE_HOME"]).glob("cairn/validations/*/*"))
        self.assertEqual(len(remembered), 8)
        self.assertEqual(report["results"], self.cairn("validate", self.folder, status=1)["results"])
        job = self.job()
        self.assertEqual((job["operation"], job["state"], job["done"], job["total"]), ("validate", "done", 3, 3))
        self.assertEqual([error["path"] for error in job["errors"]], [str(damaged)])
        self.assertEqual(list(self.folder.rglob(".cairn")), [])

    def test_a_failed_evaluation_is_all_that_runs_again(self):
        self.make_run("a")
        script, calls = self.folder.parent / "score.py", self.folder.parent / "calls"
        script.write_text(f"""import os, sys
open({str(calls)!r}, "a").write(sys.argv[1])
if sys.argv[1] == "2" and not os.path.exists("mended"):
    os.kill(os.getppid(), 9)
print('{{"accuracy": %s}}' % sys.argv[1])
""")
        arguments = ("evaluate", self.folder, "--command", f"{sys.executable} score.py {{step}}", "--slurm", "--yes")
        report = self.cairn(*arguments, "--wait", status=1, cwd=script.parent)
        self.assertEqual([result["metrics"]["accuracy"] for result in report["results"]], [1, 3, 4])
        self.assertIn("task 1 was ended", self.job()["errors"][0]["message"])
        (script.parent / "mended").touch()
        self.job("--retry", report["job"])
        self.assertEqual(self.ended_job()["state"], "done")
        self.assertEqual(sorted(calls.read_text()), list("12234"))
        scanned = self.cairn("scan", self.folder)["runs"][0]["checkpoints"]
        self.assertEqual([checkpoint["metrics"]["accuracy"] for checkpoint in scanned], [1, 2, 3, 4])

    def killed_and_run_again(self, renames, *arguments, killer="scancel --full --signal=KILL {}"):
        """Returns what was there before. Its one task is killed after so many renames."""
        self.copy_runs()
        before = contents(self.folder)
        gate = Gate(self.library, self.folder.parent)
        exported = "--export=ALL," + ",".join(f"{name}={value}" for name, value in gate.variables.items())
        job = self.cairn(*arguments, "--slurm", "--tasks", 1, "--sbatch", exported, "--yes")["job"]
        self.assertTrue(gate.stop_at(renames, lambda: False))
        subprocess.run(killer.format(job).split(), check=True)
        self.assertEqual(self.ended_job()["state"], "failed")
        gate.open()
        self.job("--retry", job)
        ended = self.ended_job()
        self.assertEqual((ended["state"], ended["errors"], ended["id"]), ("done", [], job))
        self.assertNotEqual(contents(self.folder), before)
        self.cairn("validate", self.folder)
        return before

    def check_killed_and_undone(self, renames, *arguments):
        before = self.killed_and_run_again(renames, *arguments)
        self.assertFalse(self.cairn(*arguments, "--yes").get("items"))
        self.cairn("undo", self.folder / "b", "--yes")
        self.assertEqual(contents(self.folder), before)

    def test_a_killed_compression(self):
        self.check_killed_and_undone(8, "compress", self.folder, "--format", "pack")

    def test_a_killed_strip(self):
        self.check_killed_and_undone(6, "strip", self.folder)

    def test_a_killed_shrink(self):
        self.check_killed_and_undone(9, "prune", self.folder, "--keep-last", 1, "--shrink")

    def test_a_task_that_runs_out_of_time(self):
        limit = "scontrol update JobId={} EndTime=now+1"
        self.killed_and_run_again(8, "compress", self.folder, killer=limit)
        self.assertIn("DUE TO TIME LIMIT", Path(self.job()["folder"], "task-0.log").read_text())

    def test_a_killed_archive(self):
        cold = self.folder.parent / "cold"
        cold.mkdir()
        before = self.killed_and_run_again(6, "archive", self.folder, "--to", cold)
        self.cairn("recall", self.folder, "--yes")
        self.assertEqual(contents(self.folder), before)

    def test_one_undo_takes_back_every_task(self):
        for name in "abcde":
            self.make_run(name)
        before = contents(self.folder)
        planned = self.cairn("prune", self.folder, "--keep-last", 1)
        report = self.cairn("prune", self.folder, "--keep-last", 1, "--slurm", "--tasks", 3, "--yes", "--wait")
        self.assertEqual((report["remove"], report["applied"], report["tasks"]), (planned["remove"], True, 3))
        self.assertEqual(len({entry.name for entry in self.folder.glob("*/.cairn/journal/*")}), 1)
        self.cairn("undo", self.folder, "--yes")
        self.assertEqual(contents(self.folder), before)

    def test_a_task_refuses_a_run_that_has_changed(self):
        changed, _ = self.make_run("a"), self.make_run("b")
        job = self.cairn("prune", self.folder, "--keep-last", 1, "--slurm", "--sbatch", "--hold", "--yes")["job"]
        self.assertEqual(self.job()["state"], "queued")
        (changed / "step_4.safetensors").write_bytes((changed / "step_3.safetensors").read_bytes())
        kept = contents(changed)
        subprocess.run(["scontrol", "release", job], check=True)
        ended = self.ended_job()
        self.assertEqual((ended["state"], ended["done"]), ("failed", 1))
        self.assertIn("changed since the preview", ended["errors"][0]["message"])
        self.assertEqual(contents(changed), kept)
        self.assertEqual(len(contents(self.folder / "b")), 2)

    def test_cancelling_and_requeueing_stop_a_task_and_its_command(self):
        self.make_run("a", steps=1)
        starts = self.folder.parent / "starts"
        starts.touch()
        waits = f"sh -c 'echo $$ >> {starts}; exec sleep 600' {{step}}"
        job = self.cairn("evaluate", self.folder, "--command", waits, "--slurm", "--yes")["job"]
        wait_until(starts.read_text, "the command")
        self.assertEqual(self.job()["state"], "running")
        self.assertIn("has not ended", self.plain("jobs", self.folder, "--retry", job, status=1)["error"]["message"])

        subprocess.run(["scontrol", "requeue", job], check=True)
        state = ["squeue", "--noheader", "--format=%T", "--jobs", job]
        wait_until(lambda: subprocess.check_output(state, text=True).strip() == "PENDING", "its return to the queue")
        # Slurm would wait for minutes, but it refuses a start in the very second in which it ended the last.
        subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now+2"], check=True)
        wait_until(lambda: len(starts.read_text().split()) == 2, "its second start")
        self.job("--cancel", job)
        self.assertEqual(self.ended_job()["state"], "cancelled")
        wait_until(lambda: not any(Path("/proc", pid).exists() for pid in starts.read_text().split()), "their end")

    @unittest.skipIf(why_no_sshd(), why_no_sshd())
    def test_a_job_through_ssh_outlives_its_connection(self):
        server = self.enterContext(sshd({"SLURM_CONF": os.environ["SLURM_CONF"]}))
        self.enterContext(mock.patch.dict(os.environ, CAIRN_SSH=ssh_command(server)))
        run = self.make_run("a")
        url = f"ssh://behind{self.folder}"
        job = self.cairn("compress", url, "--slurm", "--sbatch", "--partition=closed", "--yes")["job"]
        self.assertEqual(self.job("--cancel", job, place=url)["state"], "cancelled")
        self.job("--retry", job, "--sbatch", "--partition=test", place=url)
        wait_until(lambda: self.job(place=url)["state"] == "done", "the job")
        self.assertEqual(len(list(run.glob("*.gz"))), 3)
        self.assertEqual(self.job(place=url)["paths"], [url])
        self.assertIn("closed", self.cairn("validate", url, "--slurm")["script"])
        self.assertNotIn("closed", self.cairn("validate", self.folder, "--slurm")["script"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
