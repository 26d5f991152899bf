"""A real sshd and a real Slurm of one node, on loopback. scripts/test installs both.

servers.py [--slurm] COMMAND... runs a command beside them. CAIRN_TEST_SERVER then names the folder of the sshd, and
CAIRN_SSH an ssh that knows its hosts. The status is 77 if they cannot run here.
"""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

SEARCHED = os.environ["PATH"] + ":/usr/sbin"
PASSPHRASE = "open sesame"


def find(name):
    return shutil.which(name, path=SEARCHED)


def why_no_sshd():
    return None if find("sshd") and find("ssh") else "there is no sshd"


def why_no_slurm():
    if not all(map(find, ("munged", "slurmctld", "slurmd", "sbatch"))):
        return "there is no Slurm"
    # Its daemons listen on whatever the name of the host stands for.
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        return "the name of this host is not 127.0.0.1"
    return None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(is_so, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)


@contextmanager
def daemon(log, *command, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def write_ssh_config(folder, port):
    link = f"{sys.executable} -S {Path(__file__).with_name('slowlink.py')} %p"
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(f"""
Host far
  ProxyCommand {link} 50 {folder}
Host frail
  ProxyCommand {link} 0 {folder}
Host gate
  ProxyCommand {link} 10
Host behind
  ProxyJump gate
Host guarded
  ProxyCommand {link} 0 {folder}
  IdentityFile {folder}/locked
  UserKnownHostsFile {folder}/newly_known_hosts
  StrictHostKeyChecking ask
Host * !guarded
  IdentityFile {folder}/user
Host *
  HostName 127.0.0.1
  Port {port}
  IdentitiesOnly yes
  IdentityAgent none
  GlobalKnownHostsFile /dev/null
  UserKnownHostsFile {folder}/known_hosts
  StrictHostKeyChecking yes
  KexAlgorithms curve25519-sha256
""")


@contextmanager
def sshd(variables=None):
    """Gives its folder, in which `home` is the home of a login that prints. The hosts are `near`; `far`, at 50 ms;
    `behind`, through a jump host at 10 ms; `frail`, which can be cut; and `guarded`, which can be cut too, has an
    unknown key, and needs a passphrase. A login runs `login.sh` there, if there is one, in place of its command."""
    with tempfile.TemporaryDirectory(prefix="sshd", dir="/tmp") as name:
        folder, port = Path(name), free_port()
        (folder / "home").mkdir()
        for key, phrase in (("host", ""), ("user", ""), ("locked", PASSPHRASE)):
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", phrase, "-f", folder / key], check=True
            )
        (folder / "authorized").write_text((folder / "user.pub").read_text() + (folder / "locked.pub").read_text())
        (folder / "enter.sh").write_text(f"""
printf 'Welcome!\\n{{"hello": "to the cluster"}}\\nQuota: 91%%'
echo 'module: loaded' >&2
cd
[ ! -e {folder}/login.sh ] || exec sh {folder}/login.sh
exec sh -c "$SSH_ORIGINAL_COMMAND"
""")
        passed = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        setting = {"HOME": folder / "home", **passed, **(variables or {})}
        (folder / "sshd_config").write_text(f"""
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/authorized
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
PermitOpen 127.0.0.1:{port}
ForceCommand . {folder}/enter.sh
SetEnv {" ".join(f'"{name}={value}"' for name, value in setting.items())}
""")
        write_ssh_config(folder, port)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        with daemon(folder / "log", find("sshd"), "-D", "-e", "-f", folder / "sshd_config"):
            wait_until(lambda: "listening" in (folder / "log").read_text(), "sshd")
            yield folder


def ssh_command(folder):
    return f"ssh -F {folder}/ssh_config"


@contextmanager
def slurm():
    """Gives the file that SLURM_CONF must name. Its partitions are `test`, and `closed`, where jobs wait for ever."""
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as name, ExitStack() as daemons:
        folder, host, user = Path(name), socket.gethostname().partition(".")[0], getpass.getuser()
        for inner in ("state", "spool"):
            (folder / inner).mkdir()
        subprocess.run([find("mungekey"), "--create", f"--keyfile={folder}/key"], check=True)
        munged = {"key-file": "key", "socket": "munge", "pid-file": "munged.pid", "seed-file": "seed"}
        options = (f"--{option}={folder / file}" for option, file in munged.items())
        daemons.enter_context(daemon(folder / "munged.log", find("munged"), "--foreground", "--force", *options))
        wait_until((folder / "munge").exists, "munged")
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "SlurmUser": user,
            "SlurmdUser": user,
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={folder}/munge",
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool",
            "SlurmctldPidFile": folder / "slurmctld.pid",
            "SlurmdPidFile": folder / "slurmd.pid",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,sched_min_interval=0",
            "KillWait": 1,
            "MailProg": "/bin/true",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000",
        }
        lines = [f"{name}={value}" for name, value in settings.items()]
        lines += ["PartitionName=test Nodes=ALL Default=YES", "PartitionName=closed Nodes=ALL State=DOWN"]
        conf = folder / "slurm.conf"
        conf.write_text("\n".join(lines) + "\n")
        environment = os.environ | {"SLURM_CONF": str(conf)}

        def ask(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.split()

        for program in ("slurmctld", "slurmd"):
            daemons.enter_context(daemon(folder / f"{program}.log", find(program), "-D", env=environment))
        wait_until(lambda: "idle" in ask("sinfo", "-h", "-o", "%t"), "Slurm")
        try:
            yield conf
        finally:
            ask("scancel", f"--user={user}")
            wait_until(lambda: not ask("squeue", "-h"), "the end of every job")


def main():
    wants_slurm = sys.argv[1] == "--slurm"
    if reason := why_no_sshd():
        print(f"SKIP   : {Path(sys.argv[-1]).name} through SSH: {reason}")
        return 77
    with ExitStack() as servers:
        shared = {}
        if wants_slurm and not why_no_slurm():
            shared["SLURM_CONF"] = str(servers.enter_context(slurm()))
        folder = servers.enter_context(sshd(shared))
        own = {"CAIRN_TEST_SERVER": str(folder), "CAIRN_SSH": ssh_command(folder)}
        return subprocess.run(sys.argv[1 + wants_slurm :], env=os.environ | shared | own).returncode


if __name__ == "__main__":
    sys.exit(main())
