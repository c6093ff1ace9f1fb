"""A private munged and slurmctld, run on the files that `slurmburst generate` writes.

Only for use inside isolation.isolated().
"""
import getpass
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Set, TypeVar, Union

import yaml

from .isolation import run
from .machines import CONTROLLER_ADDRESS, Machines, make_network

ROOT = Path(__file__).resolve().parents[2]
EXIT_SIGNAL_FIELD = 37  # of /proc/PID/stat
BUILD = Path(os.environ.get("LAB_BUILD", ROOT / "build"))
ORACLES = Path(os.environ.get("LAB_ORACLES", "/absent"))
RELEASED = Path(os.environ.get("LAB_RELEASED", "/absent"))
T = TypeVar("T")
Result = subprocess.CompletedProcess[str]

# Slurm's own loops, made quick. They change when things happen, not what.
QUICK = {"SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
         "SlurmctldParameters": "power_save_interval=1", "MailProg": "/bin/true"}


def wait_for(what: str, condition: Callable[[], Optional[T]], seconds: float = 60,
             pause: float = 0) -> T:
    """Most conditions run a command, so a long wait looks less often."""
    began = time.monotonic()
    while True:
        value = condition()
        if value:
            return value
        waited = time.monotonic() - began
        if waited > seconds:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause or min(0.1 + waited / 10, 0.5))


def merged(base: Dict[str, Any], changes: Dict[str, Any]) -> Dict[str, Any]:
    """Maps merge, anything else replaces, and None removes."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        elif value is None:
            result.pop(key, None)
        else:
            result[key] = value
    return result


class Lab:
    def __init__(self, directory: Path) -> None:
        self.dir = directory
        self.etc, self.state_dir = directory / "etc", directory / "state"
        self.bin, self.work = directory / "bin", directory / "work"
        self.user = "slurm" if os.geteuid() == 0 else getpass.getuser()
        self.env = {"SLURM_CONF": str(self.etc / "slurm.conf")}
        self.machines = Machines(directory / "machines", directory / "munge.key")
        self.slurmctld: Optional["subprocess.Popen[bytes]"] = None
        self.has_pods = False
        self.defaults: Dict[str, Any] = {}  # keys of cluster.yaml that a cloud cannot do without
        self.after_generate: List[Callable[[], None]] = []
        self.checks: List[Callable[[], None]] = []
        self.policies: Dict[str, str] = {}  # by endpoint; each fake checks its calls against them
        self.ticking = threading.Event()
        self.timer: Optional[threading.Thread] = None

    def open(self) -> None:
        self.dir.chmod(0o755)
        self.etc.mkdir()
        self.work.mkdir()
        self.work.chmod(0o1777)
        self.bin.mkdir()
        self.install(BUILD)
        socket.sethostname("ctl")
        make_network()
        for name, text in (("hosts", f"127.0.0.1 localhost\n{CONTROLLER_ADDRESS} ctl\n"),
                           ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")):
            (self.dir / name).write_text(text)
            run("mount", "--bind", str(self.dir / name), f"/etc/{name}")
        os.environ.update(self.env)
        os.chdir(self.work)

    def install(self, build: Path) -> None:
        """Copies the programs, since SlurmUser may have no way into the checkout. As in a package's
        upgrade, one that is running keeps its old file."""
        for program in (build / "bin").iterdir():
            copy = shutil.copy(program, self.bin / "new")
            os.chmod(copy, 0o755)
            os.rename(copy, self.bin / program.name)

    def close(self) -> None:
        """Fails if any program tripped a sanitizer, or any fake saw a request that it rejects."""
        self.stop_timer()
        trouble = re.search(r"Sanitizer|runtime error|CRITICAL|ERROR \*\*", self.log())
        assert not trouble, self.log()
        for check in self.checks:
            check()

    def own(self, path: Path) -> Path:
        """Gives a file to SlurmUser alone."""
        shutil.chown(path, self.user)
        path.chmod(0o700 if path.is_dir() else 0o600)
        return path

    def command(self, *argv: Union[str, Path], status: Optional[int] = 0, **options: Any) -> Result:
        result = subprocess.run(argv, text=True, capture_output=True, timeout=600, **options)
        assert not re.search("Sanitizer|runtime error|CRITICAL", result.stderr), result.stderr
        assert status is None or result.returncode == status, \
            f"{argv} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
        return result

    def out(self, *argv: Union[str, Path]) -> str:
        return self.command(*argv).stdout.strip()

    def program(self, name: str, *arguments: Union[str, Path], status: Optional[int] = 0,
                **options: Any) -> Result:
        return self.command(self.bin / name, *arguments, status=status, **options)

    def sync(self, *arguments: str, status: Optional[int] = 0) -> Result:
        return self.program("slurmsync", *arguments, status=status)

    def write_cluster(self, **changes: Any) -> Path:
        """A cluster.yaml with short timers, whose node sets are all in one default partition."""
        config = merged({
            "cluster": "lab",
            "controller": {"host": "ctl", "address": CONTROLLER_ADDRESS},
            "paths": {"state": str(self.state_dir), "log": str(self.dir / "slurmburst.log")},
            "timeouts": {"resume": "3m", "suspend": "2s", "idle": "1h"},
            "sync": {"interval": "1s", "listing_lag": "2s", "orphan_grace": "2s", "cooldown": "1h"},
            "fast_start": True,
            "partitions": {"main": {"nodesets": list(changes["nodesets"] or []), "default": True}},
            **self.defaults,
        }, changes)
        path = self.dir / "cluster.yaml"
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        return path

    def write_site(self, *lines: str, local: bool = False) -> None:
        """The slurm.conf of a site that has added our one line."""
        home = self.dir / "slurm"
        home.mkdir(exist_ok=True)
        shutil.chown(home, self.user)
        settings = {
            "ClusterName": "lab", "SlurmctldHost": f"ctl({CONTROLLER_ADDRESS})",
            "SlurmUser": self.user, "SlurmdUser": self.user if local else getpass.getuser(),
            "StateSaveLocation": home / "state", "SlurmctldPidFile": home / "slurmctld.pid",
            "ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/none",
            "SelectType": "select/cons_tres", "SelectTypeParameters": "CR_CPU",
            "MpiDefault": "none", **QUICK}
        if local:
            settings.update(SlurmdSpoolDir=home / "%n", SlurmdPidFile=home / "%n.pid")
        text = [f"{key}={value}" for key, value in settings.items()]
        (self.etc / "slurm.conf").write_text("\n".join([*text, *lines, "Include cloud.conf\n"]))
        if self.slurm_version() >= 2405:
            (self.etc / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        elif self.has_pods:
            (self.etc / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")

    def slurm_version(self) -> int:
        return int(re.sub(r"\D", "", self.out("slurmd", "-V"))[:4])

    def generate(self, *arguments: Union[str, Path], status: int = 0) -> Result:
        result = self.program("slurmburst", "generate", self.dir / "cluster.yaml", *arguments,
                              status=status)
        path = self.etc / "config.yaml"
        for name, cloud in yaml.safe_load(path.read_text())["clouds"].items() \
                if path.exists() and not status else []:
            if "endpoint" in cloud:
                self.policies[cloud["endpoint"]] = self.policies.get(cloud["endpoint"], "") + \
                    self.admin("policy", name).stdout
        if not status:
            for step in self.after_generate:
                step()
        return result

    def layouts(self) -> Dict[str, str]:
        """By node set of one node, its CPUs, and then its sockets, cores and threads."""
        lines = re.findall(r"(?m)^NodeName=(\w+)-1 (.*)", (self.etc / "cloud.conf").read_text())
        counts = r"(?:CPUs|Sockets\w*|CoresPerSocket|PerCore)=(\d+)"
        return {name: ":".join(re.findall(counts, line)) for name, line in lines}

    def admin(self, *arguments: Union[str, Path], status: Optional[int] = 0) -> Result:
        return self.program("slurmburst", *arguments, status=status)

    def admin_json(self, *arguments: str, status: Optional[int] = 0) -> Any:
        return json.loads(self.admin(*arguments, "--json", status=status).stdout)

    def start(self, *site_lines: str, **changes: Any) -> None:
        """From cluster.yaml to a running controller."""
        self.write_cluster(**changes)
        self.write_site(*site_lines,
                        local=any(c["type"] == "local" for c in changes["clouds"].values()))
        self.generate()
        self.start_slurmctld()

    def start_munged(self, secret: Optional[bytes] = None) -> None:
        key = self.machines.munge_key
        if key.exists():
            return
        key.touch(0o600)
        key.write_bytes(secret or os.urandom(128))
        os.mkdir("/run/munge")
        self.command("munged", "--force", f"--key-file={key}", "--pid-file=/run/munge/pid",
                     f"--log-file={self.dir}/munged.log", "--seed-file=/run/munge/seed")

    def start_slurmctld(self, *wrapper: str) -> None:
        self.start_munged()
        with open(self.dir / "slurmctld.out", "ab") as output:
            process = subprocess.Popen([*wrapper, "slurmctld", "-D"], stdout=output, stderr=output,
                                       stdin=subprocess.DEVNULL, start_new_session=True)
        self.slurmctld = process

        def answers() -> bool:
            assert process.poll() is None, (self.dir / "slurmctld.out").read_text()
            with socket.socket() as probe:
                return probe.connect_ex((CONTROLLER_ADDRESS, 6817)) == 0 and \
                    self.command("scontrol", "ping", status=None).returncode == 0
        wait_for("slurmctld to answer", answers)

    def stop_slurmctld(self) -> None:
        assert self.slurmctld
        self.slurmctld.terminate()
        self.slurmctld.wait()

    def start_timer(self, seconds: float = 1) -> None:
        """Stands in for slurmsync.timer."""
        def tick() -> None:
            while not self.ticking.wait(seconds):
                result = subprocess.run([self.bin / "slurmsync"], capture_output=True, text=True)
                if result.returncode not in (0, 1) or "Sanitizer" in result.stderr:
                    with open(self.dir / "slurmburst.log", "a") as log:
                        log.write(f"CRITICAL: slurmsync: {result.stderr}")
        self.ticking.clear()
        self.timer = threading.Thread(target=tick, daemon=True)
        self.timer.start()

    def stop_timer(self) -> None:
        self.ticking.set()
        if self.timer:
            self.timer.join()

    def update(self, nodes: str, *settings: str) -> None:
        self.command("scontrol", "update", f"nodename={nodes}", *settings)

    def node(self, name: str, field: str) -> str:
        rows = self.out("sinfo", "-ahN", "-n", name, "-O", f"{field}:").splitlines()
        return rows[0] if rows else ""

    def state(self, name: str) -> Set[str]:
        return set(self.node(name, "StateComplete").split("+")) - {"cloud"}

    def is_up(self, name: str) -> bool:
        return self.state(name) in ({"idle"}, {"allocated"}, {"mixed"})

    def is_off(self, name: str) -> bool:
        """Slurm marks a node that was resumed as not responding, until it next boots."""
        return self.state(name) - {"not_responding"} == {"idle", "powered_down"}

    def power_up(self, nodes: str) -> None:
        self.update(nodes, "state=power_up")
        names = self.out("scontrol", "show", "hostnames", nodes).split()
        wait_for(f"{nodes} to come up", lambda: all(self.is_up(name) for name in names))

    def wait_state(self, name: str, *flags: str) -> None:
        wait_for(f"{name} to be {flags}", lambda: set(flags) <= self.state(name))

    def submit(self, script: str, *options: str) -> str:
        """As SlurmUser, the only user whose jobs a local node can run."""
        user: Dict[str, Any] = {"user": self.user, "group": self.user} if os.geteuid() == 0 else {}
        return self.command("sbatch", "--parsable", *options, "--wrap", script,
                            **user).stdout.strip()

    def job(self, job: str, field: str = "State") -> str:
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-O", f"{field}:")

    def wait_job(self, job: str, state: str) -> None:
        def reached() -> bool:
            now = self.job(job)
            assert now == state or now not in ("FAILED", "CANCELLED", "COMPLETED"), now
            return now == state
        wait_for(f"job {job} to be {state}", reached)

    def wait_jobs(self, *jobs: str) -> None:
        for job in jobs:
            self.wait_job(job, "COMPLETED")

    def log(self) -> str:
        path = self.dir / "slurmburst.log"
        return path.read_text() if path.exists() else ""

    def nodes_set_down(self) -> List[str]:
        """From slurmctld's own log, so that no change to our wording can hide one."""
        return re.findall(r"node (\S+) state set to DOWN", (self.dir / "slurmctld.out").read_text())

    def ledger(self, query: str) -> List[Any]:
        mode = "ro" if query.startswith("SELECT") else "rw"
        connection = sqlite3.connect(f"file:{self.state_dir}/ledger.db?mode={mode}", 30, uri=True,
                                     isolation_level=None)
        try:
            return connection.execute(query).fetchall()
        finally:
            connection.close()

    def pids(self, program: str) -> List[int]:
        """The lab's own processes of that name: its namespace shows no others.
        Debian's slurmd is slurmd-wlm."""
        parents = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                stat = Path(f"/proc/{pid}/stat").read_text()
            except OSError:  # it has just ended
                continue
            named = re.match(rf"\d+ \({re.escape(program)}(-wlm)?\) [^Z] (\d+)", stat)
            if named and stat.split()[EXIT_SIGNAL_FIELD] != "0":
                parents[int(pid)] = int(named[2])
        # LeakSanitizer's helpers bear their program's name, and killing one leaves the program
        # spinning for ever. Each is the program's child, and one has no exit signal.
        return [pid for pid, parent in parents.items() if parent not in parents]

    def wait_quiet(self) -> None:
        wait_for("our programs to end", lambda: not self.pids("resume") + self.pids("suspend"))

    def report(self) -> str:
        """What a failed test shows."""
        paths = [self.dir / "slurmburst.log", self.dir / "slurmctld.out",
                 *sorted(self.dir.glob("machines/*/console"))[:3],
                 *sorted(self.dir.glob("state/local/*/*.log"))[:3]]
        return "".join(f"--- {path}\n" + "".join(path.read_text().splitlines(True)[-lines:])
                       for path, lines in zip(paths, [40, 15, 6, 6, 6]) if path.exists())
