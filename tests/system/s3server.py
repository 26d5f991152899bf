# SPDX-License-Identifier: GPL-3.0-or-later
"""A real S3 server on loopback: SeaweedFS, with dummy credentials. scripts/test installs it."""

import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

ACCESS_KEY = "cairn-test-key"
SECRET_KEY = "cairn-test-secret"
GRPC_OFFSET = 10000


def find_server():
    installed = Path(os.environ.get("CAIRN_DEV_CACHE", "/nonexistent")) / "s3-server/bin"
    return shutil.which("weed", path=installed) or shutil.which("weed")


def free_ports():
    """The first of four, below the range that the system hands out. The server also takes four at an offset."""
    while True:
        first = random.randrange(12000, 22000, 4)
        with ExitStack() as stack:
            try:
                for port in (first + n + offset for n in range(4) for offset in (0, GRPC_OFFSET)):
                    stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            except OSError:
                continue
        return first


def environment_for(port):
    """With the remote `t`, and nothing of the user's own."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "RCLONE_"))}
    return own | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "RCLONE_CONFIG": os.devnull,
        "RCLONE_CONFIG_T_TYPE": "s3",
        "RCLONE_CONFIG_T_PROVIDER": "SeaweedFS",
        "RCLONE_CONFIG_T_ENDPOINT": f"http://127.0.0.1:{port}",
        "RCLONE_CONFIG_T_ACCESS_KEY_ID": ACCESS_KEY,
        "RCLONE_CONFIG_T_SECRET_ACCESS_KEY": SECRET_KEY,
    }


@contextmanager
def s3_server(scratch=None):
    """Gives the environment in which rclone has the bucket `t:test`."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        port = free_ports()
        environment = environment_for(port)
        options = {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.port": port + 1,
            "master.volumeSizeLimitMB": 1024,
            "volume.port": port + 2,
            "volume.max": 64,
            "volume.preStopSeconds": 0,
            "filer": "true",
            "filer.port": port + 3,
            "filer.localSocket": f"{folder}/filer.sock",
            "s3": "true",
            "s3.port": port,
            "s3.port.iceberg": 0,
            "s3.config": f"{folder}/s3.json",
            "s3.localSocket": f"{folder}/s3.sock",
        }
        arguments = [find_server(), "server", *(f"-{name}={value}" for name, value in options.items())]
        log = Path(folder, "log")
        with log.open("w") as output:
            server = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 120
            probe = ["rclone", "touch", "--retries=1", "--low-level-retries=1", "t:test/ready"]
            while subprocess.run(probe, env=environment, capture_output=True).returncode != 0:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("the S3 server did not start:\n" + log.read_text()[-2000:])
                time.sleep(0.3)
            yield environment
        finally:
            server.kill()
            server.wait()
            for offset in range(GRPC_OFFSET, GRPC_OFFSET + 4):
                for stale in Path("/tmp").glob(f"seaweedfs-*-grpc-{port + offset}.sock"):
                    stale.unlink()
