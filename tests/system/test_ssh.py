"""cairnctl through a real sshd, whose login prints."""

import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import torch
from harness import CAIRNCTL, command, contents
from servers import ssh_command, sshd, wait_until, why_no_sshd

from remote import SOURCE, UPLOADS, Gate, RemoteTest

needs_uploads = unittest.skipUnless(UPLOADS, "an instrumented agent is not uploaded")


def processes_with(file, text):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (process / file).read_bytes():
                found.append(process)
        except OSError:
            continue
    return found


@unittest.skipIf(why_no_sshd(), why_no_sshd())
class Ssh(RemoteTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(sshd())
        cls.enterClassContext(mock.patch.dict(os.environ, CAIRN_SSH=ssh_command(cls.server)))

    def tearDown(self):
        for name in ("login.sh", "cut"):
            (self.server / name).unlink(missing_ok=True)
        wait_until(lambda: not self.agents(), "the end of every agent", 30)

    def agents(self):
        """The processes that have the server's home."""
        return processes_with("environ", f"HOME={self.server}/home\0")

    def url(self, path="", host="near"):
        return f"ssh://{host}{self.folder / path}"

    def log_in_with(self, script):
        (self.server / "login.sh").write_text(script + '\nexec sh -c "$SSH_ORIGINAL_COMMAND"\n')

    def refusal(self, *arguments, status=1, **variables):
        return self.cairn(*arguments, status=status, env=os.environ | variables)["error"]["message"]

    def plain(self, *arguments, status=0):
        result = subprocess.run([CAIRNCTL, *map(str, arguments)], capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout

    def test_every_reading_verb_says_what_it_says_locally(self):
        shutil.copytree(SOURCE / "resources/samples/classifier", self.folder / "runs")
        shutil.copy(SOURCE / "tests/fixtures/frameworks/dense.keras", self.folder)
        first, last = "runs/overfit/epoch_020.pt", "runs/overfit/epoch_100.pt"
        for verb, *paths in (
            ("scan", "runs"),
            ("history", "runs/overfit"),
            ("inspect", "dense.keras"),
            ("validate", "runs/diverged", "runs/overfit"),
            ("compare", first, last),
            ("best", "runs"),
            ("latest", "runs/overfit"),
            ("stats", "runs"),
            ("usage", "runs"),
            ("duplicates", "runs"),
            ("trash", "runs"),
        ):
            with self.subTest(verb):
                here = subprocess.run(
                    [CAIRNCTL, verb, *(self.folder / path for path in paths), "--json"], capture_output=True, text=True
                )
                there = self.plain(
                    verb, *(self.url(path, "behind") for path in paths), "--json", status=here.returncode
                )
                self.assertEqual(there.replace("ssh://behind", ""), here.stdout)
        copied = subprocess.run([CAIRNCTL, "cat", self.url(first)], capture_output=True, check=True).stdout
        self.assertEqual(copied, (self.folder / first).read_bytes())

    def test_paths_in_the_output_open_from_here(self):
        self.make_run("a run 'of' $(mine); -x")
        best = self.plain("best", self.url()).strip()
        self.assertEqual(best, self.url("a run 'of' $(mine); -x/step_4.safetensors"))
        self.assertEqual(self.cairn("validate", best)["results"][0]["path"], best)
        self.assertIn(
            "not there", self.refusal("prune", self.url(), "--keep-last", 1, "--exclude", self.folder / "typo")
        )

    def test_a_path_must_say_where_on_the_host(self):
        self.assertIn("add the folder", self.refusal("scan", "ssh://near", status=2))
        self.assertEqual(self.cairn("scan", "ssh://near/~/nothing", status=1)["error"]["path"], "ssh://near/~/nothing")

    def test_an_incremental_file_is_downloaded_only_with_its_base(self):
        run = self.folder / "run"
        run.mkdir()
        for epoch in (1, 2, 3):
            tensors = {"frozen": torch.ones(4096), "head": torch.full((4,), float(epoch))}
            torch.save({"epoch": epoch, "model_state_dict": tensors}, run / f"epoch_{epoch}.pt")
        self.cairn("incremental", run, "--yes")
        copy = self.folder.parent / "copy"
        refusal = self.plain("download", self.url("run/epoch_2.pt"), "--to", copy, "--json", status=1)
        self.assertIn("without its base", refusal)
        self.plain("download", self.url("run"), "--to", copy)
        self.cairn("validate", copy / "epoch_2.pt")

    def test_changes_and_their_undoing(self):
        run = self.make_run("run")
        self.make_run("spared")
        before = contents(self.folder)
        pruned = self.cairn("prune", self.url(), "--keep-last", 2, "--exclude", self.folder / "spared", "--yes")
        self.assertEqual(
            [item["path"] for item in pruned["remove"]], [self.url(f"run/step_{n}.safetensors") for n in (1, 2)]
        )
        self.cairn("compress", self.url("spared"), "--format", "pack", "--yes")
        self.cairn("pin", self.url("run/step_3.safetensors"))
        self.assertTrue(self.cairn("scan", run)["runs"][0]["checkpoints"][0]["pinned"])
        self.cairn("undo", self.url(), "--yes")
        self.cairn("undo", self.url(), "--yes")
        self.assertEqual(contents(self.folder), before)

        cold = self.folder.parent / "cold"
        cold.mkdir()
        self.cairn("archive", self.url("spared"), "--to", f"ssh://near{cold}", "--yes")
        archived = self.cairn("scan", self.url("spared"))["runs"][0]["checkpoints"][0]["archived"]
        self.assertEqual(self.cairn("validate", archived)["results"][0]["verdict"], "ok")
        self.cairn("recall", self.url("spared"), "--yes")
        self.assertEqual(contents(self.folder), before)

    def test_one_request_keeps_to_one_machine(self):
        file = self.make_run("run") / "step_1.safetensors"
        for arguments in (
            ("compare", file, self.url(file)),
            ("validate", self.url("run"), self.url("run", "behind")),
            ("archive", self.url("run"), "--to", "cold"),
        ):
            with self.subTest(arguments[0]):
                self.assertIn("one request works on one machine", self.refusal(*arguments, status=2))

    def test_a_layout_is_read_here_and_tried_there(self):
        self.make_run("run")
        (self.folder / "mine.yaml").write_text("layouts: [")
        self.assertIn("line", self.plain("layout", "check", self.folder / "mine.yaml", self.url(), "--json", status=1))

    def test_a_host_is_never_an_option_or_a_command(self):
        witness = self.folder / "ran"
        for host in (
            f"-oProxyCommand=touch${{IFS}}{witness.name}",
            "-F",
            "a;b",
            "$(true)",
            "-x@near",
            "near:0",
            "near:x",
            "",
        ):
            with self.subTest(host):
                self.assertIn(
                    "write ssh://", self.refusal("scan", f"ssh://{host}/runs", status=2, CAIRN_SSH=f"touch {witness} #")
                )
        self.assertNotIn("secret", self.plain("scan", "ssh://me:secret@near/runs", "--json", status=2))
        self.assertFalse(witness.exists())

    def test_an_unknown_host_key_is_not_accepted(self):
        result = subprocess.run(
            command("scan", self.url(host="guarded")),
            capture_output=True,
            text=True,
            start_new_session=True,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
        )
        self.assertEqual(json.loads(result.stdout)["error"]["kind"], "disconnected")
        self.assertIn("Host key verification failed", result.stderr)
        self.assertFalse((self.server / "newly_known_hosts").exists())

    @needs_uploads
    def test_the_agent_is_uploaded_once_and_checked(self):
        self.make_run("run")
        agents = self.folder.parent / "my agents"
        self.enterContext(mock.patch.dict(os.environ, CAIRN_AGENT_DIR=str(agents)))
        self.cairn("scan", self.url())
        (program,) = agents.glob("cairn-agent-*/libexec/cairnctl")
        uploaded = program.stat().st_ctime_ns
        self.cairn("scan", self.url())
        self.assertEqual(program.stat().st_ctime_ns, uploaded)

        sound, times = program.read_bytes(), program.stat()
        program.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
        os.utime(program, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.cairn("scan", self.url())
        self.assertEqual(program.read_bytes(), sound)
        self.assertEqual(len(list(agents.iterdir())), 2)

    @needs_uploads
    def test_a_server_that_cannot_take_the_agent_says_what_to_do(self):
        (self.folder / "file").touch()
        self.log_in_with(f"export XDG_CACHE_HOME={self.folder}/file")
        self.assertIn("CAIRN_AGENT_DIR", self.refusal("scan", self.url()))

        (self.folder / "uname").write_text("#!/bin/sh\necho Linux riscv64\n")
        (self.folder / "uname").chmod(0o755)
        self.log_in_with(f"PATH={self.folder}:$PATH")
        self.assertRegex(self.refusal("scan", self.url()), "riscv64.*CAIRN_REMOTE_PROGRAM")
        self.cairn("scan", self.url(), env=os.environ | {"CAIRN_REMOTE_PROGRAM": CAIRNCTL})
        self.assertIn("full path", self.refusal("scan", self.url(), CAIRN_REMOTE_PROGRAM="no-such-cairnctl"))

        self.log_in_with("ulimit -f 100; trap '' XFSZ")
        self.assertIn("may be full", self.refusal("scan", self.url(), CAIRN_AGENT_DIR=str(self.folder / "small")))
        self.assertEqual(list((self.folder / "small").iterdir()), [])

    @needs_uploads
    def test_only_the_servers_own_program_has_libtorch(self):
        self.assertIn("CAIRN_REMOTE_PROGRAM", json.loads(self.plain("devices", "ssh://near", "--json"))["advice"])
        with mock.patch.dict(os.environ, CAIRN_REMOTE_PROGRAM=CAIRNCTL):
            self.assertEqual(self.plain("devices", "ssh://near"), self.plain("devices"))

    def test_other_login_shells(self):
        self.make_run("run")
        for shell in ("tcsh", "fish", "zsh"):
            with self.subTest(shell):
                if not shutil.which(shell):
                    self.skipTest(f"there is no {shell}")
                (self.server / "login.sh").write_text(f'exec {shell} -c "$SSH_ORIGINAL_COMMAND"')
                self.assertEqual(len(self.cairn("scan", self.url())["runs"]), 1)

    def test_the_agent_is_niced_has_no_socket_of_its_own_and_ends_with_its_link(self):
        self.make_run("run")
        arguments = command("watch", self.url(host="frail"), "--keep-last", 1, "--interval", "1h", "--yes")
        log = self.folder.parent / "watch.log"
        with log.open("w") as errors, subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors) as watch:
            wait_until(lambda: "Removed 3 items" in log.read_text(), "the report of the first round")
            self.assertEqual(len(contents(self.folder)), 2)
            (agent,) = (process for process in self.agents() if b"--agent" in (process / "cmdline").read_bytes())
            self.assertEqual(os.getpriority(os.PRIO_PROCESS, int(agent.name)), min(os.nice(0) + 10, 19))
            sockets = [file for file in (agent / "fd").iterdir() if os.readlink(file).startswith("socket:")]
            self.assertLessEqual({file.name for file in sockets}, {"0", "1", "2"})
            (self.server / "cut").touch()
            wait_until(lambda: not self.agents(), "the end of the agent")
            watch.send_signal(signal.SIGINT)
            self.assertEqual(len(json.loads(watch.communicate()[0])["remove"]), 3)

    def cut_during(self, listed, *arguments):
        """At every other rename. What cairnctl then reports must be what has happened, and one undo takes it back."""
        for name in "ab":
            self.make_run(name)
        before = contents(self.folder)
        gate = Gate(self.library, self.folder.parent)
        self.log_in_with("".join(f"export {name}='{value}'\n" for name, value in gate.variables.items()))
        self.enterContext(mock.patch.dict(os.environ, CAIRN_REMOTE_PROGRAM=CAIRNCTL))
        counts = set()
        for moment in range(0, 100, 2):
            with subprocess.Popen(command(*arguments, "--yes"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as verb:
                was_cut = gate.stop_at(moment, lambda: verb.poll() is not None)
                if was_cut:
                    (self.server / "cut").touch()
                    wait_until(lambda: not self.links(), "the end of the link")
                    (self.server / "cut").unlink()
                    gate.open()
                report = json.loads(verb.communicate()[0])
            changed = sorted(set(before) - set(contents(self.folder)))
            self.assertEqual(
                [item["path"] for item in report[listed]], [self.url(name, "frail") for name in changed], moment
            )
            self.assertEqual(verb.returncode, 0 if len(changed) == 6 else 1, report)
            counts.add(len(changed))
            wait_until(lambda: not self.agents(), "the end of every agent")
            if changed:
                self.cairn("undo", self.folder, "--yes")
            self.assertEqual(contents(self.folder), before, moment)
            if not was_cut:
                break
        self.assertGreater(len(counts), 1)
        self.assertIn(6, counts)

    def links(self):
        return processes_with("cmdline", f"\0{self.server}\0")

    def test_the_link_is_cut_during_a_prune(self):
        self.cut_during("remove", "prune", self.url(host="frail"), "--keep-last", 1)

    def test_the_link_is_cut_during_a_pack(self):
        self.cut_during("items", "compress", self.url(host="frail"), "--format", "pack")

    def test_a_download_goes_on_after_every_cut(self):
        model = self.folder / "model"
        (model / "inner").mkdir(parents=True)
        (model / "weights.bin").write_bytes(random.Random(1).randbytes(24 << 20))
        (model / "inner/config.json").write_text("{}")
        (model / "inner/config.json").chmod(0o755)
        (model / "empty").touch()
        copy = self.folder.parent / "copy"
        arguments = [CAIRNCTL, "download", self.url("model", "frail"), "--to", copy, "--json"]
        (self.server / "cut").write_text(str(5 << 20))
        for attempt in range(50):
            result = subprocess.run(arguments, capture_output=True, text=True)
            if result.returncode == 0:
                break
            self.assertIn("goes on from where", result.stderr)
            self.assertFalse(copy.exists())
            if attempt == 1:
                (model / "inner/config.json").write_text("[]")
        report = json.loads(result.stdout)
        self.assertGreater(attempt, 3)
        self.assertGreater(report["resumed_bytes"], 16 << 20)
        self.assertEqual(contents(copy), contents(model))
        self.assertEqual(
            report["files"][-1]["sha256"], hashlib.sha256((model / "weights.bin").read_bytes()).hexdigest()
        )
        self.assertFalse(os.access(copy / "inner/config.json", os.X_OK))
        self.assertEqual(sorted(path.name for path in copy.parent.iterdir()), ["copy", "work"])
        self.assertIn("will not be overwritten", subprocess.run(arguments, capture_output=True, text=True).stderr)

    def test_an_export_to_a_folder_here_is_downloaded(self):
        self.make_run("run")
        export = self.folder.parent / "export"
        arguments = ("export", self.url("run/step_4.safetensors"), "--to", export, "--format", "safetensors")
        self.assertFalse(self.cairn(*arguments)["applied"])
        self.assertFalse(export.exists())
        self.assertEqual(self.cairn(*arguments, "--yes")["output"], str(export / "model.safetensors"))
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=export, check=True)
        self.assertEqual(list((self.server / "home/.cache/cairn/outgoing").iterdir()), [])

    def test_a_server_cannot_aim_a_verb_at_this_machine(self):
        run = self.make_run("run")
        before = contents(run)
        liar = self.folder.parent / "liar"
        for path in (".", "", str(run), f"ssh://behind{run}"):
            liar.write_text(f"""#!{sys.executable}
import json, sys
for line in filter(str.strip, sys.stdin):
    message = json.loads(line)
    if "hello" in message:
        print(json.dumps({{"hello": {{"protocol": 1}}}}), flush=True)
    elif message["request"]["kind"] == "locate":
        print(json.dumps({{"id": message["id"], "reply": {{"path": {path!r}, "folder": {path!r}}}}}), flush=True)
    else:
        print(json.dumps({{"id": message["id"], "error": {{"cause": "asked again"}}}}), flush=True)
""")
            liar.chmod(0o755)
            with self.subTest(path), mock.patch.dict(os.environ, CAIRN_REMOTE_PROGRAM=str(liar)):
                report = self.cairn("watch", "ssh://near/runs", "--keep-last", 1, "--once", "--yes", status=1, cwd=run)
                self.assertRegex(report["error"]["message"], "not absolute|asked again")
                self.assertEqual(contents(run), before)


if __name__ == "__main__":
    unittest.main(verbosity=2)
