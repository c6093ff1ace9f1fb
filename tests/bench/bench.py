"""./run bench: what the programs cost, against a real slurmctld and the loopback fakes."""
import json
import re
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Tuple, Union

from fakes import FAKES
from fakes.server import Reply
from lab.cluster import ROOT, Lab, wait_for
from lab.history import DAY, MINUTE, History
from lab.isolation import isolated
from lab.scenes import SMALL, start_by_hand, start_local, want

RUNS = 3
PEAK_MB_TARGET = 25
FALLBACK_MS_TARGET = 100
MOVE_SECONDS_TARGET = 3
HISTORY_SECONDS_TARGET = 5


def timed(lab: Lab, *argv: Union[str, Path], status: int = 0) -> Tuple[str, float, float, float]:
    """Its log, its peak in MB, and its seconds of CPU, with children, and of the clock."""
    log = lab.command("/usr/bin/time", "-f", "%M %U %S %e", *argv, status=status).stderr
    peak_kib, user, system, elapsed = map(float, log.splitlines()[-1].split())
    return log, peak_kib * 1024 / 1e6, user + system, elapsed


def resume_a_thousand(lab: Lab, kind: str) -> None:
    fake = start_by_hand(FAKES[kind](lab), nodeset={"max": 1000}, sync={"listing_lag": "60s"})
    want(lab, "n-[1-1000]")
    log, peak, cpu, elapsed = timed(lab, lab.bin / "real-resume", "--verbose", "--foreground",
                                    "n-[1-1000]")
    assert len(fake.nodes()) == 1000
    print(f"resume, 1,000 {kind} nodes: {len(fake.calls('create'))} create calls, "
          f"{len(fake.requests)} requests, {log.count('debug: running')} Slurm commands, "
          f"{peak:.1f} MB, {cpu:.2f} s of CPU, {elapsed:.1f} s")
    assert peak < PEAK_MB_TARGET


def past_the_limits(lab: Lab) -> None:
    """Each input is refused for its limit. The slowest and the largest are reported."""
    example = (ROOT / "conf/examples/gce-gpu.yaml").read_text()
    names = ", ".join(f"m{number}" for number in range(9000))
    files = [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
        "a: " + "[" * 1000000, "#" * 50000000, "a: [" + "0," * 2000000 + "]",
        example.replace("gpu[01-04]", "a[1-60000]b[1-60000]c[1-60000]"),
        example.replace("max: 64", "max: 500000"),
        example.replace("c2-standard-60", f"[{names}]"),
        example.replace("  gpu:\n", "".join(f"  s{n}: {{}}\n" for n in range(9000)) + "  gpu:\n")]
    runs = []
    for text in files:
        (lab.work / "big").write_text(text)
        runs.append(timed(lab, lab.bin / "slurmburst", "check", "big", status=2))
        assert re.search("limit|may have|may hold|give from|more than", runs[-1][0]), runs[-1][0]

    fake = start_by_hand(FAKES["ec2"](lab))
    runs.append(timed(lab, lab.bin / "real-resume", "n[1-65536]x[1-65536]", status=2))
    for body in (" " * 70000000, "<a>" * 1000000, "<a>" + "<item/>" * 5000000):
        fake.inject("list", Reply(200, body), times=99)
        peak, cpu = timed(lab, lab.bin / "slurmsync", status=1)[1:3]
        runs.append(("", peak, 0, cpu / len(fake.calls("list"))))  # it tries several times
        fake.faults.clear()
        fake.requests.clear()
    many = {"jobs": [{"job_id": 1, "nodes": "n[1-65536]"}] * 99}
    for text in ("[" * 1000000, " " * 70000000, json.dumps(many)):
        (lab.work / "big").write_text(text)
        runs.append(timed(lab, "env", "SLURM_RESUME_FILE=big", lab.bin / "real-resume",
                          "--foreground", "n-1"))
        assert "without Slurm's resume file" in runs[-1][0]
    peak, seconds = max(run[1] for run in runs), max(run[3] for run in runs)
    print(f"{len(runs)} inputs past a limit: refused within {seconds:.2f} s and {peak:.0f} MB")
    assert seconds < 1 and peak < 100, [run[1:] for run in runs]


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


def refusal_to_next_request(lab: Lab) -> None:
    fakes = {kind: fake(lab) for kind, fake in FAKES.items()}
    refused: List[float] = []

    def note(reply: Reply) -> Reply:
        refused.append(time.monotonic())
        return reply
    for fake in fakes.values():
        fake.inject("create", fake.refusal("quota"), after=note)
    offers = [{"cloud": kind, **fake.offer()} for kind, fake in fakes.items()]
    lab.start(clouds={kind: fake.account() for kind, fake in fakes.items()},
              nodesets={"n": {"max": 1, "shape": SMALL, "offers": offers}})
    lab.submit("true")
    wait_for("the refusals", lambda: len(refused) == len(fakes))
    gaps = [(after - before) * 1000 for before, after in zip(refused, refused[1:])]
    print(f"from a refusal to the next cloud's request: {min(gaps):.0f} to {max(gaps):.0f} ms")
    assert max(gaps) < FALLBACK_MS_TARGET


def refusal_to_other_nodes(lab: Lab) -> None:
    fake = FAKES["ec2"](lab)
    fake.capacity[fake.PLACES[0]] = 0
    lab.start(clouds={"sky": fake.account()}, nodesets={
        name: {"max": 100, "slurm": {"Weight": place + 1}, "shape": SMALL,
               "offers": fake.offer(place)} for place, name in enumerate(("best", "next"))})
    job = lab.submit("sleep 600")
    wait_for("the refusal", lambda: fake.calls("create"))
    refused = time.monotonic()
    wait_for("other nodes", lambda: lab.job(job, "NodeList").startswith("next"))
    seconds = time.monotonic() - refused
    print(f"from the last offer's refusal to the job's allocation elsewhere: {seconds:.1f} s")
    assert seconds < MOVE_SECONDS_TARGET


def a_million_launches(lab: Lab) -> None:
    """Each has a batch and a job of its own, as is the worst for reading."""
    lab.start(clouds={"here": {"type": "local"}}, nodesets={"cpu": {"max": 1000, "shape": SMALL}})
    lab.sync()
    history, start = History(lab), int(time.time() * 1000) - 29 * DAY
    history.price("a x", 2)
    for number in range(10 ** 6):
        at = start + number * 2400
        history.launch(f"cpu-{number % 1000 + 1}", "a x", at, at + 30 * MINUTE, [
            (str(number), at + MINUTE, at + 25 * MINUTE, 1, f"u{number % 97}", f"a{number % 13}")],
            served_ms=at + MINUTE)
    history.save()
    for verb in ("cost --from 30d", "cost --from 30d --by user", "report"):
        _, peak_mb, cpu, elapsed = timed(lab, lab.bin / "slurmburst", *verb.split())
        print(f"{verb}, over a million launches: {elapsed:.1f} s, {cpu:.1f} s of CPU, "
              f"{peak_mb:.0f} MB")
        assert elapsed < HISTORY_SECONDS_TARGET


def measure(trial: Callable[[Lab], None]) -> bool:
    lab = Lab(Path(tempfile.mkdtemp(prefix="slurmburst-bench-", dir="/tmp")))

    def run() -> None:
        lab.open()
        trial(lab)
    failure = isolated(run)
    shutil.rmtree(lab.dir)
    print(failure or "", end="", file=sys.stderr)
    return not failure


TRIALS: Dict[str, Callable[[Lab], None]] = {
    **{f"resume-{kind}": partial(resume_a_thousand, kind=kind) for kind in FAKES},
    "fast-start": partial(registered_to_running, fast_start=True),
    "stock-start": partial(registered_to_running, fast_start=False),
    "fallback": refusal_to_next_request,
    "move": refusal_to_other_nodes,
    "history": a_million_launches,
    "limits": past_the_limits,
}

if __name__ == "__main__":
    sys.exit(not all([measure(TRIALS[name]) for name in sys.argv[1:] or TRIALS]))
