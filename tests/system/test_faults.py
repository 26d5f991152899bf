# SPDX-License-Identifier: GPL-3.0-or-later
"""Real kills, real full and read-only file systems, and real races."""

import errno
import gzip
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import unittest

from harness import CairnTest, command, contents, trained_weights, weights


def write_run(run, count, elements=256):
    for step in range(1, count + 1):
        folder = run / f"checkpoint-{step}"
        folder.mkdir(parents=True)
        (folder / "model.safetensors").write_bytes(weights(step, elements))
        (folder / "training_state.json").write_text(json.dumps({"step": step}))


def write_series(run, count, elements=4096):
    run.mkdir()
    for step in range(1, count + 1):
        (run / f"step_{step}.pt").write_bytes(trained_weights(step, elements))


def write_registry(base, count):
    (base / "m").mkdir(parents=True)
    entries = []
    for n in range(count):
        name = f"m_20260101_{n:06}"
        (base / "m" / f"{name}.pt").write_bytes(weights(n, 16384))
        entry = {"checkpoint_id": name, "file_path": f"m/{name}.pt", "created_at": f"2026-01-01T00:00:{n:02}"}
        entries.append(entry | {"performance_score": n})
    (base / "checkpoint_metadata.json").write_text(json.dumps({"m": entries}))


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def open_entries(run):
    try:
        statuses = [json.loads(path.read_text())["status"] for path in run.glob(".cairn/journal/*.json")]
    except FileNotFoundError:
        return []
    return [status for status in statuses if status not in ("done", "undone")]


class Kills(CairnTest):
    def start(self, *arguments):
        process = subprocess.Popen(command(*arguments, "--yes"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def assert_whole(self, run, original):
        for folder in run.glob("checkpoint-*"):
            plain, packed = folder / "model.safetensors", folder / "model.safetensors.gz"
            data = plain.read_bytes() if plain.exists() else gzip.decompress(packed.read_bytes())
            self.assertEqual(data, original[f"{folder.name}/model.safetensors"])
            self.assertTrue((folder / "training_state.json").exists())
        self.assertIn((run / "best_model/model.safetensors").read_bytes(), original.values())

    def kill_during(self, make_arguments, undoable=True):
        dice = random.Random(1)
        caught = 0
        for attempt in range(20):
            run = self.folder / str(attempt)
            write_run(run, 60)
            (run / "best_model").mkdir()
            (run / "best_model/model.safetensors").write_bytes(weights(0))
            original = contents(run)
            process = self.start(*make_arguments(run))
            wait_for(lambda run=run: open_entries(run), process)
            time.sleep(dice.random() * 0.003 * (caught > 0))
            process.kill()
            process.wait()
            caught += bool(open_entries(run))
            self.assert_whole(run, original)

            self.cairn("pin", run / "checkpoint-60")  # any change recovers first
            self.assertEqual(open_entries(run), [])
            if undoable and contents(run) != original:
                self.cairn("undo", run, "--yes")
            self.assertIn(len(contents(run)), (len(original),) if undoable else (len(original), 3))
            self.assertLessEqual(contents(run).items(), original.items())
            if caught == 3:
                return
        self.assertGreater(caught, 0, "no kill came in the middle of the change")

    def test_prune(self):
        self.kill_during(lambda run: ["prune", run, "--keep-last", 1])

    def test_permanent_prune(self):
        self.kill_during(lambda run: ["prune", run, "--keep-last", 1, "--permanent"], undoable=False)

    def test_compress(self):
        self.kill_during(lambda run: ["compress", run])

    def test_promote(self):
        self.kill_during(lambda run: ["promote", run / "checkpoint-1"])

    def test_packing_restoring_and_rebasing(self):
        run = self.folder / "run"
        write_series(run, 40)
        expected = contents(run)

        def kill_at_work(*arguments):
            process = self.start(*arguments)
            wait_for(lambda: (run / ".cairn/staging").exists(), process)
            time.sleep(dice.random() * 0.02)
            process.kill()
            return process.wait() == -signal.SIGKILL

        dice = random.Random(1)
        caught = kill_at_work("compress", run, "--delta", "--force")
        self.cairn("compress", run, "--delta", "--force", "--yes")
        doomed = [f"step_{step}.pt" for step in range(2, 39, 2)]
        self.cairn("remove", *(run / f"{name}.cairn" for name in doomed), "--yes")
        expected = {name: data for name, data in expected.items() if name not in doomed}
        caught += kill_at_work("trash", run, "--empty")
        self.cairn("trash", run, "--empty", "--yes")
        self.assertEqual(len(list(run.glob(".cairn/packs/*"))), len(expected))
        caught += kill_at_work("restore", run)
        self.cairn("restore", run, "--yes")
        self.assertEqual(contents(run), expected)
        self.assertGreater(caught, 0, "no kill came in the middle of a change")

    def test_a_second_cairn_is_refused_while_the_first_works(self):
        write_run(self.folder, 200)
        first = self.start("compress", self.folder)
        wait_for(lambda: open_entries(self.folder), first)
        first.send_signal(signal.SIGSTOP)
        reply = self.cairn("prune", self.folder, "--keep-last", 1, "--yes", status=1)
        self.assertIn("another Cairn", reply["error"]["message"])
        first.send_signal(signal.SIGCONT)
        self.assertEqual(first.wait(), 0)
        self.assertEqual(len(list(self.folder.glob("checkpoint-*/*.gz"))), 199)

    def test_of_two_racing_prunes_one_takes_effect(self):
        write_run(self.folder, 30)
        original = contents(self.folder)
        racers = [self.start("prune", self.folder, "--keep-last", 2) for _ in range(2)]
        self.assertIn(0, [racer.wait() for racer in racers])
        self.assertEqual(len(contents(self.folder)), 4)
        self.cairn("undo", self.folder, "--yes")
        self.assertEqual(contents(self.folder), original)

    def test_a_watch_follows_training_and_stops_cleanly(self):
        run = self.folder / "run"
        run.mkdir()
        watch = self.start("watch", run, "--keep-last", 2, "--interval", 1)
        for step in range(1, 6):
            (run / "draft").write_bytes(weights(step))
            (run / "draft").rename(run / f"step_{step}.pt")
            wait_for(lambda: len(list(run.glob("step_*"))) <= 2, watch)
        watch.terminate()
        self.assertEqual(watch.wait(), 0)
        self.assertEqual(sorted(contents(run)), ["step_4.pt", "step_5.pt"])


@unittest.skipUnless(os.environ.get("CAIRN_OWN_MOUNTS"), "this system allows no private mounts")
class Disks(CairnTest):
    def setUp(self):
        super().setUp()
        self.disk = self.folder / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,nr_inodes=100", "none", self.disk], check=True)
        self.addCleanup(subprocess.run, ["umount", self.disk], check=True)

    def fill(self, inodes_too):
        with self.assertRaises(OSError) as caught, open(self.disk / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)
        for number in range(os.statvfs(self.disk).f_ffree if inodes_too else 0):
            (self.disk / f"filler{number}").touch()

    def delete_on_a_full_disk(self, inodes_too, state_folder):
        base = self.disk / "saved"
        write_registry(base, 6)
        self.fill(inodes_too)
        original = contents(base)
        options = {"env": os.environ | {"XDG_STATE_HOME": str(state_folder)}}
        refused = self.cairn("prune", base, "--keep-last", 2, "--yes", status=1, **options)
        self.assertIn("delete at once", refused["error"]["message"])
        self.assertEqual(contents(base), original)

        reply = self.cairn("prune", base, "--keep-last", 2, "--permanent", "--yes", **options)
        listed = [entry["file_path"] for entry in json.loads((base / "checkpoint_metadata.json").read_text())["m"]]
        self.assertEqual(sorted(contents(base)), ["checkpoint_metadata.json", *listed])
        self.assertEqual(len(listed), 2)
        self.assertEqual(open_entries(base), [])
        journal = sum(path.stat().st_blocks * 512 for path in base.glob(".cairn/journal/*"))
        self.assertEqual(shutil.disk_usage(self.disk).free + journal, reply["freed_bytes"])

    def test_deleting_needs_no_free_block(self):
        self.delete_on_a_full_disk(False, self.folder / "state")
        self.assertTrue((self.folder / "state/cairn/journal").is_dir())

    def test_deleting_needs_no_free_inode(self):
        self.delete_on_a_full_disk(True, self.folder / "state")

    def test_deleting_works_when_home_is_on_the_same_full_disk(self):
        self.delete_on_a_full_disk(True, self.disk / "state")

    def test_a_full_disk_fails_copies_cleanly_and_the_trash_still_empties(self):
        run = self.disk / "run"
        write_run(run, 4, 16384)
        self.cairn("prune", run, "--keep-last", 3, "--yes")
        self.fill(False)
        original = contents(run)
        for arguments in (["promote", run / "checkpoint-2"], ["compress", run]):
            self.assertEqual(self.cairn(*arguments, "--yes", status=1)["error"]["kind"], "no-space")
            self.assertEqual(contents(run), original)
        self.assertIn("no room", self.cairn("watch", run, "--keep-last", 3, "--once", "--yes")["warnings"][-1])
        freed = self.cairn("trash", run, "--empty", "--yes")["freed_bytes"]
        self.assertEqual(shutil.disk_usage(self.disk).free, freed)

    def test_new_checkpoints_need_room(self):
        run = self.folder / "run"
        write_run(run, 2, 600000)
        for arguments in (["export", run / "checkpoint-1"], ["average", run, "--last", 2]):
            reply = self.cairn(*arguments, "--to", self.disk / "new/out", "--yes", status=1)
            self.assertEqual((reply["error"]["kind"], list(self.disk.iterdir())), ("no-space", []))

    def test_a_full_archive_takes_nothing(self):
        run = self.folder / "run"
        write_run(run, 3, 400000)
        original = contents(run)
        reply = self.cairn("archive", run, "--to", self.disk / "cold", "--yes", status=1)
        self.assertEqual((reply["error"]["kind"], contents(run)), ("no-space", original))
        self.cairn("archive", run / "checkpoint-1", "--to", self.disk / "cold", "--yes")
        self.assertFalse((run / "checkpoint-1").exists())

    def test_a_completely_full_disk_is_archived_and_then_shrunk(self):
        run = self.disk / "run"
        write_series(run, 6, 50000)
        original = contents(run)
        self.fill(False)
        shrinking = ["prune", run, "--keep-last", 1, "--shrink", "--permanent", "--yes"]
        self.assertEqual(self.cairn(*shrinking, status=1)["error"]["kind"], "no-space")
        self.assertEqual(contents(run), original)
        self.cairn("archive", run / "step_1.pt", run / "step_2.pt", "--to", self.folder / "cold", "--yes")
        self.assertEqual(len(self.cairn(*shrinking)["shrink"]), 3)
        (self.disk / "filler").unlink()
        self.cairn("recall", run, "--yes")
        self.cairn("restore", run, "--yes")
        self.assertEqual(contents(run), original)

    def test_packs_wait_for_room_and_lose_nothing(self):
        run = self.disk / "run"
        write_series(run, 4, 50000)
        expected = contents(run)
        self.fill(False)
        self.assertIn("needs", self.cairn("compress", run, "--delta", "--force", status=1)["error"]["message"])
        (self.disk / "filler").unlink()
        self.cairn("compress", run, "--delta", "--force", "--yes")
        (run / "step_5.pt").write_bytes(weights(5))
        self.fill(False)
        self.assertEqual(self.cairn("restore", run, "--yes", status=1)["error"]["kind"], "no-space")
        reply = self.cairn("remove", run / "step_4.pt.cairn", "--permanent", "--yes")
        self.assertIn("stays until a later change", reply["notes"][-1])
        (self.disk / "filler").unlink()
        self.cairn("restore", run, "--yes")
        del expected["step_4.pt"]
        self.assertEqual(contents(run), expected | {"step_5.pt": weights(5)})
        self.assertEqual(list(run.glob(".cairn/packs/*")), [])

    def test_an_interrupted_prune_does_not_bar_deleting_on_a_full_disk(self):
        base = self.disk / "saved"
        write_registry(base, 6)
        self.cairn("prune", base, "--keep-last", 5, "--yes")
        (entry,) = base.glob(".cairn/journal/*")
        entry.write_text(entry.read_text().replace('"done"', '"started"'))
        self.fill(False)
        self.cairn("remove", base / "m/m_20260101_000002.pt", "--permanent", "--yes")
        self.cairn("pin", base / "m/m_20260101_000005.pt")
        listed = [entry["file_path"] for entry in json.loads((base / "checkpoint_metadata.json").read_text())["m"]]
        self.assertEqual(sorted(contents(base)), ["checkpoint_metadata.json", *sorted(listed)])
        self.assertEqual((len(listed), open_entries(base)), (5, []))

    def test_a_read_only_folder_can_be_planned_for_but_not_changed(self):
        run = self.disk / "run"
        write_run(run, 3)
        subprocess.run(["mount", "-o", "remount,bind,ro", self.disk], check=True)
        self.assertEqual(len(self.cairn("prune", run, "--keep-last", 1)["remove"]), 2)
        for arguments in (["prune", run, "--keep-last", 1, "--permanent"], ["promote", run / "checkpoint-1"]):
            self.assertIn("Read-only", self.cairn(*arguments, "--yes", status=1)["error"]["message"])


if __name__ == "__main__":
    # Mounts made in a namespace of its own need no privileges, and vanish with the process.
    private = ["unshare", "--map-root-user", "--mount"]
    probe = [*private, "mount", "-t", "tmpfs", "none", os.path.dirname(os.path.abspath(__file__))]
    if "CAIRN_OWN_MOUNTS" not in os.environ and subprocess.run(probe, capture_output=True).returncode == 0:
        os.execvpe("unshare", [*private, sys.executable, *sys.argv], os.environ | {"CAIRN_OWN_MOUNTS": "1"})
    unittest.main(verbosity=2)
