"""./run bench: what the programs cost, against a real slurmctld and the loopback fakes."""
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, List

from fakes import FAKES
from lab.cluster import Lab, wait_for
from lab.isolation import isolated
from lab.scenes import start_by_hand, start_local, want

RUNS = 3
PEAK_MB_TARGET = 25


def resume_a_thousand(lab: Lab, kind: str) -> None:
    fake = start_by_hand(FAKES[kind](lab), nodeset={"max": 1000 * RUNS})
    peaks: List[float] = []
    cpus: List[float] = []
    for run in range(RUNS):
        nodes = f"n-[{run * 1000 + 1}-{run * 1000 + 1000}]"
        want(lab, nodes)
        fake.requests.clear()
        log = lab.command("/usr/bin/time", "-f", "%M %U %S", lab.bin / "real-resume", "--verbose",
                          "--foreground", nodes).stderr
        peak_kib, user, system = map(float, log.splitlines()[-1].split())
        peaks.append(peak_kib * 1024 / 1e6)
        cpus.append(user + system)
    assert len(fake.nodes()) == 1000 * RUNS
    print(f"resume, 1,000 {kind} nodes: {len(fake.calls('create'))} create calls, "
          f"{len(fake.requests)} requests, {log.count('debug: running')} Slurm commands, "
          f"{max(peaks):.1f} MB at most, {statistics.median(cpus):.2f} s of CPU with children")
    assert max(peaks) < PEAK_MB_TARGET


def registered_to_running(lab: Lab, fast_start: bool) -> None:
    start_local(lab, nodeset={"max": RUNS}, fast_start=fast_start)
    delays = []
    for number in range(1, RUNS + 1):
        job = lab.submit("sleep 600")
        wait_for("the node", lambda: lab.state(f"n-{number}") == {"allocated"})
        registered = time.monotonic()
        lab.wait_job(job, "RUNNING")
        delays.append(time.monotonic() - registered)
    print(f"slurmd registered to job running, fast_start {'on' if fast_start else 'off'}: "
          f"{min(delays):.1f} to {max(delays):.1f} s")


def measure(trial: Callable[[Lab], None]) -> bool:
    lab = Lab(Path(tempfile.mkdtemp(prefix="slurmburst-bench-", dir="/tmp")))

    def run() -> None:
        lab.open()
        trial(lab)
    failure = isolated(run)
    shutil.rmtree(lab.dir)
    print(failure or "", end="", file=sys.stderr)
    return not failure


if __name__ == "__main__":
    sys.exit(not all([measure(lambda lab: resume_a_thousand(lab, "gce")),
                      measure(lambda lab: registered_to_running(lab, True)),
                      measure(lambda lab: registered_to_running(lab, False))]))
