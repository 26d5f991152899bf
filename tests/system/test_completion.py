# SPDX-License-Identifier: GPL-3.0-or-later
"""The real shells complete cairnctl's verbs, flags and values, and its errors of usage are JSON too."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import CAIRNCTL, CairnTest

MADE = Path(CAIRNCTL).parents[1] / "packaging"
CASES = {
    "cairnctl dupl": "duplicates",
    "cairnctl --json prune --keep-newer-t": "--keep-newer-than",
    "cairnctl validate runs --engine bu": "builtin",
    "cairnctl rules sa": "save",
    "cairnctl rules save lab --archive-t": "--archive-to",
}

BASH = """source "$1"; read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_cairnctl cairnctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """

# It completes only in a terminal. Ctrl+A and `echo` then make it print the line that it has completed.
ZSH = r"""zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell "bindkey -e; fpath=($1 \$fpath); autoload -U compinit; compinit -u -D; echo RE''ADY"
zpty -r shell text '*READY*'
zpty -w shell "$2"$'\t'"E''ND"$'\C-a'"echo BE''GIN "
zpty -r shell text '*BEGIN*END*'; print -r -- ${${text##*BEGIN }%%END*}"""


class Completion(CairnTest):
    def output_of(self, *command):
        environment = os.environ | {"HOME": str(self.folder), "TERM": "dumb"}
        return subprocess.check_output(command, text=True, cwd=self.folder, env=environment, timeout=120)

    def assert_completes(self, complete):
        self.assertEqual({line: complete(line) for line in CASES}, CASES)

    def test_bash(self):
        self.assert_completes(lambda line: self.output_of("bash", "-c", BASH, "", MADE / "cairnctl.bash", line).strip())

    @unittest.skipUnless(shutil.which("zsh"), "it needs zsh")
    def test_zsh(self):
        shutil.copy(MADE / "cairnctl.zsh", self.folder / "_cairnctl")
        self.assert_completes(lambda line: self.output_of("zsh", "-fc", ZSH, "", self.folder, line).split()[-1])

    @unittest.skipUnless(shutil.which("fish"), "it needs fish")
    def test_fish(self):
        script = "source $argv[1]; complete -C $argv[2]"
        ask = ("fish", "--no-config", "-c", script, MADE / "cairnctl.fish")
        self.assert_completes(lambda line: self.output_of(*ask, line).split("\t")[0])

    def test_errors_of_usage_honour_json(self):
        for words in (["prune", "runs", "--keep-lats", "2"], ["scna"], ["scan"], ["scan", ".", "--threads", "0"]):
            with self.subTest(words):
                self.assertEqual(self.cairn(*words, status=2)["error"]["kind"], "usage")
        plain = subprocess.run([CAIRNCTL, "scan", "--nonsense", "--", "--json"], capture_output=True)
        self.assertEqual((plain.returncode, plain.stdout), (2, b""))


if __name__ == "__main__":
    unittest.main(verbosity=2)
