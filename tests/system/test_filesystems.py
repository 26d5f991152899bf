# SPDX-License-Identifier: GPL-3.0-or-later
"""File systems that lack something, played by lacking.c."""

import errno
import json
import os
import signal
import stat
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import CairnTest, command, contents, weights

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)
PRETENDS = 0
ELEMENTS = 4096


def other_group():
    groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return min(groups, default=None)


def mode_of(path):
    return oct(stat.S_IMODE(path.stat().st_mode))


def set_age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


class LackingTest(CairnTest):
    @classmethod
    def setUpClass(cls):
        cls.shim = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "lacking.so"
        source = Path(__file__).with_name("lacking.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-o", cls.shim, source, "-ldl"], check=True)

    def new_run(self, count=4):
        run = self.folder / chr(ord("a") + len(list(self.folder.iterdir())))
        run.mkdir()
        for step in range(1, count + 1):
            (run / f"step_{step}.safetensors").write_bytes(weights(step, ELEMENTS))
            set_age(run / f"step_{step}.safetensors", 86400 - 3600 * step)
        return run

    def environment(self, **settings):
        home = self.folder.parent / "home"
        own = {f"XDG_{name}_HOME": home / name for name in ("CACHE", "CONFIG", "STATE")}
        own |= {"HOME": home, "LD_PRELOAD": self.shim}
        own["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return os.environ | {name: str(value) for name, value in (own | settings).items()}

    def ask(self, *arguments, status=0, **settings):
        return self.cairn(*arguments, status=status, env=self.environment(**settings))

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)


class Locks(LackingTest):
    def start(self, *arguments, **settings):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": self.environment(**settings)}
        process = self.enterContext(subprocess.Popen(command(*arguments), **options))
        self.addCleanup(process.kill)
        return process

    def gate(self, run):
        return self.folder.parent / f"gate-{run.name}"

    def hold(self, run, *change, **settings):
        """A change that has the lock, and waits to be let go."""
        process = self.start(*(change or ("pin", run / "step_1.safetensors")), GATE=self.gate(run), **settings)
        self.wait_until(self.gate(run).exists)
        return process

    def let_go(self, run):
        self.gate(run).write_text("open")

    def leases(self, run):
        return list(run.glob(".cairn/lock.lease_*"))

    def pin(self, run, **settings):
        return self.ask("pin", run / "step_4.safetensors", **settings)

    def refusal(self, run, **settings):
        return self.pin(run, status=1, **settings)["error"]["message"]

    def test_a_second_cairn_is_refused_and_told_of_the_first(self):
        for answer in (*NO_LOCKS, PRETENDS):
            with self.subTest(answer=answer):
                run = self.new_run()
                first = self.hold(run, LACKS_LOCKS=answer)
                self.assertRegex(self.refusal(run, LACKS_LOCKS=answer), f"another Cairn.*process {first.pid} on ")
                self.let_go(run)
                self.assertEqual(first.wait(), 0)
                self.assertEqual(self.leases(run), [])
                self.pin(run, LACKS_LOCKS=answer)

    def test_a_server_and_its_client_exclude_each_other(self):
        server, client = {}, {"LACKS_LOCKS": PRETENDS, "FAKE_HOST": "laptop"}
        for first, second in ((server, client), (client, server)):
            run = self.new_run()
            self.hold(run, **first)
            self.assertIn("another Cairn", self.refusal(run, **second))

    def test_a_stopped_cairn_keeps_its_lock_and_a_killed_one_does_not(self):
        run = self.new_run()
        first = self.hold(run, LACKS_LOCKS=errno.ENOSYS)
        first.send_signal(signal.SIGSTOP)
        set_age(self.leases(run)[0], 86400)
        self.assertIn("another Cairn", self.refusal(run, LACKS_LOCKS=errno.ENOSYS))
        first.kill()
        os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)  # not even reaped
        self.pin(run, LACKS_LOCKS=errno.ENOSYS)
        self.assertEqual(self.leases(run), [])

    def test_the_lease_of_another_host_lapses_by_the_clock_of_the_disk(self):
        for lag in (0, 7200, -7200):
            with self.subTest(lag=lag):
                run = self.new_run()
                disk = {"LACKS_LOCKS": errno.ENOSYS, "DISK_LAG": lag}
                first = self.hold(run, FAKE_HOST="node_7/a", **disk)
                first.kill()
                first.wait()
                set_age(self.leases(run)[0], lag + 540)
                self.assertRegex(self.refusal(run, **disk), "on node-7-a.*lapses within 10 min")
                set_age(self.leases(run)[0], lag + 660)
                self.pin(run, **disk)
                self.assertEqual(self.leases(run), [])

    def test_a_local_disk_is_free_at_once_after_its_container_has_died(self):
        run = self.new_run()
        first = self.hold(run, FAKE_HOST="container")
        if not self.leases(run)[0].name.endswith("_local"):
            self.skipTest("the temporary folder is not on a local disk")
        first.kill()
        first.wait()
        self.pin(run)

    def test_a_lease_is_renewed_with_no_right_to_set_times(self):
        run = self.new_run()
        self.hold(run, LACKS_LOCKS=PRETENDS, LACKS_TIMES=errno.EPERM, FAST_CLOCK=1)
        (lease,) = self.leases(run)
        set_age(lease, 3600)
        self.wait_until(lambda: lease.stat().st_mtime > time.time() - 600)

    def test_a_cairn_that_slept_past_its_lease_changes_nothing_more(self):
        run = self.new_run()
        original = contents(run)
        prune = ("prune", run, "--keep-last", 2, "--yes")
        first = self.hold(run, *prune, LACKS_LOCKS=PRETENDS, FAKE_HOST="laptop", FAST_CLOCK=1)
        first.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        set_age(self.leases(run)[0], 3600)
        self.pin(run)
        self.let_go(run)
        first.send_signal(signal.SIGCONT)
        self.assertIn("lost its lock", json.load(first.stdout)["error"]["message"])
        self.assertEqual(contents(run), original)
        self.ask(*prune)
        self.assertEqual(len(contents(run)), 2)

    def test_of_many_racers_only_one_gets_the_lock(self):
        for _ in range(5):
            run = self.new_run()
            arguments = ("pin", run / "step_1.safetensors")
            racers = [self.start(*arguments, LACKS_LOCKS=PRETENDS, GATE=self.gate(run)) for _ in range(6)]
            self.wait_until(lambda racers=racers: sum(racer.poll() is None for racer in racers) <= 1)
            self.let_go(run)
            self.assertEqual(sorted(racer.wait() for racer in racers), [0, 1, 1, 1, 1, 1])

    def test_with_no_room_for_a_lease_the_lock_of_the_kernel_must_do(self):
        run = self.new_run()
        self.ask("prune", run, "--keep-last", 2, "--yes")
        full = {"LACKS_ROOM": errno.EDQUOT}
        refused = self.ask("trash", run, "--empty", "--yes", status=1, LACKS_LOCKS=errno.ENOSYS, **full)
        self.assertRegex(refused["error"]["message"], "has no locks.*quota.*delete any one file")
        self.ask("trash", run, "--empty", "--yes", **full)
        self.assertEqual(list(run.glob(".cairn/trash/*")), [])

    def test_with_no_room_for_a_lease_those_of_others_still_count(self):
        run = self.new_run()
        self.hold(run, LACKS_LOCKS=PRETENDS)
        self.assertIn("another Cairn", self.refusal(run, LACKS_LOCKS=PRETENDS, LACKS_ROOM=errno.ENOSPC))


class Changes(LackingTest):
    def test_each_change_works_and_is_undone(self):
        lacks = {
            "LACKS_LOCKS": (errno.ENOSYS, PRETENDS),
            "LACKS_BLOCKS": (PRETENDS, PRETENDS),
            "LACKS_FIGURES": (errno.ENOSYS, PRETENDS),
            "LACKS_TIMES": (errno.EPERM, errno.ENOSYS),
            "LACKS_FOLDER_SYNC": (errno.ENOSYS, errno.EOPNOTSUPP),
            "LACKS_MODES": (errno.EPERM, PRETENDS),
            "LACKS_OWNERS": (errno.EPERM, PRETENDS),
            "LACKS_NOATIME": (errno.EPERM, errno.EPERM),
        }
        for answers in zip(*lacks.values()):
            settings = dict(zip(lacks, answers))
            with self.subTest(**settings):
                run = self.new_run()
                original = contents(run)
                changes = (["promote", run / "step_3.safetensors"], ["prune", run, "--keep-last", 3], ["compress", run])
                for change in changes:
                    before = contents(run)
                    self.ask(*change, "--yes", **settings)
                    self.assertNotEqual(contents(run), before)
                for _ in changes:
                    self.ask("undo", run, "--yes", **settings)
                self.assertEqual(contents(run), original)

    def test_a_fault_of_the_disk_is_not_taken_for_a_lack(self):
        for name in ("LACKS_LOCKS", "LACKS_FIGURES", "LACKS_TIMES", "LACKS_FOLDER_SYNC"):
            with self.subTest(name):
                reply = self.ask("compress", self.new_run(), "--yes", status=1, **{name: errno.EIO})
                self.assertIn("Input/output error", reply["error"]["message"])

    def test_no_original_goes_where_files_cannot_be_synced(self):
        run = self.new_run()
        original = contents(run)
        reply = self.ask("compress", run, "--yes", status=1, LACKS_FILE_SYNC=errno.EINVAL)
        self.assertIn("cannot sync files", reply["error"]["message"])
        self.assertEqual(contents(run), original)

    def test_sizes_stand_in_for_block_counts(self):
        run = self.new_run()
        each = len(weights(1, ELEMENTS))
        reply = self.ask("prune", run, "--fit", f"{2 * each + 1000}B", "--permanent", "--yes", LACKS_BLOCKS=PRETENDS)
        self.assertEqual(reply["freed_bytes"], 2 * each)
        self.assertEqual(len(contents(run)), 2)

    def test_reading_leaves_access_times_alone(self):
        run = self.new_run()
        paths = [run, *run.iterdir()]
        for path in paths:
            os.utime(path, (1000, path.stat().st_mtime))
        self.ask("prune", run, "--keep-last", 1)
        self.ask("compress", run)
        self.assertEqual({path.stat().st_atime for path in paths}, {1000})


@unittest.skipIf(other_group() is None, "this user has only one group")
class Groups(LackingTest):
    def test_a_folder_that_cannot_have_the_group_is_no_more_open(self):
        for mode, narrowed in ((0o770, 0o700), (0o775, 0o755), (0o705, 0o700)):
            with self.subTest(mode=oct(mode)):
                run = self.new_run()
                os.chown(run, -1, other_group())
                run.chmod(mode)
                self.ask("pin", run / "step_1.safetensors", LACKS_OWNERS=errno.EPERM)
                self.assertEqual(mode_of(run / ".cairn"), oct(narrowed))

    def test_a_file_that_cannot_have_the_group_is_no_more_open(self):
        for settings, expected in (({}, 0o640), ({"LACKS_OWNERS": errno.EPERM}, 0o600)):
            run = self.new_run()
            os.chown(run / "step_1.safetensors", -1, other_group())
            (run / "step_1.safetensors").chmod(0o640)
            self.ask("compress", run, "--yes", **settings)
            self.assertEqual(mode_of(run / "step_1.safetensors.gz"), oct(expected))


if __name__ == "__main__":
    unittest.main(verbosity=2)
