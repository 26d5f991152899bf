# SPDX-License-Identifier: GPL-3.0-or-later
"""Times cairnctl through the sshd of tests/system/servers.py, at a round trip of 50 ms, beside itself on the server."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import reading_data as make
from measuring import Runner, print_heading, print_row

REPEATS = 7


def main() -> None:
    cairnctl, data = Path(sys.argv[1]), Path(sys.argv[2])
    jobs = {
        "Scan 500 runs": ("scan", make.runs(data, 500)),
        "Validate 4 GB": ("validate", make.weights(data, 4)),
    }
    os.sync()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        alone, sharing = Runner(cairnctl, scratch), Runner(cairnctl, scratch)
        shared = f"{os.environ['CAIRN_SSH']} -oControlPath={scratch}/master"
        sharing.environment["CAIRN_SSH"] = shared
        first = alone.run(cairnctl, "devices", "ssh://far").seconds
        print(f"The first login, with the upload of the agent: {first:.2f} s")

        columns = ("On the server, s", "Over an open connection, s", "With a new login, s", "ssh HOST true, s")
        print_heading("At 50 ms", "Work", *columns)
        with subprocess.Popen([*shared.split(), "-M", "-N", "far"], stdin=subprocess.DEVNULL) as master:
            try:
                for work, (verb, path) in jobs.items():
                    rounds = [
                        (
                            alone.run(cairnctl, verb, path).seconds,
                            sharing.run(cairnctl, verb, f"ssh://far{path}").seconds,
                            alone.run(cairnctl, verb, f"ssh://far{path}").seconds,
                            alone.run(*os.environ["CAIRN_SSH"].split(), "far", "true").seconds,
                        )
                        for _ in range(REPEATS)
                    ]
                    print_row(work, *(f"{statistics.median(times):.2f}" for times in zip(*rounds, strict=True)))
            finally:
                master.terminate()


if __name__ == "__main__":
    main()
