"""Clusters that many tests start from."""
import os
import re
import time
from typing import Any, Dict, List, Optional, Tuple, TypeVar

import yaml

from fakes.cloud import FakeCloud
from fakes.ec2 import Ec2
from fakes.gce import Gce

from .cluster import Lab, wait_for

SMALL = {"cpus": 1, "memory": "100MiB"}
# How a machine of the site's own joins.
JOIN = ("#!/bin/sh\necho 10.77.0.1 ctl >>/etc/hosts; install -d -o munge /run/munge\n"
        "runuser -u munge munged\n")
SLURMD = "slurmd -b --conf-server 10.77.0.1"
Fake = TypeVar("Fake", bound=FakeCloud)


def start_local(lab: Lab, *site: str, nodeset: Optional[Dict[str, Any]] = None,
                **changes: Any) -> None:
    """Nodes n-[1-2] on this host."""
    changes.setdefault("clouds", {"here": {"type": "local"}})
    lab.start(*site, nodesets={"n": {"max": 2, "shape": SMALL, **(nodeset or {})}}, **changes)


def start_cloud(fake: Fake, *site: str, nodeset: Optional[Dict[str, Any]] = None,
                account: Optional[Dict[str, Any]] = None, **changes: Any) -> Fake:
    """Nodes n-[1-2] in a fake cloud."""
    nodes = {"max": 2, "shape": SMALL, "offers": [fake.offer()], **(nodeset or {})}
    fake.lab.start(*site, clouds={"sky": {**fake.account(), **(account or {})}},
                   nodesets={"n": {key: value for key, value in nodes.items() if value}}, **changes)
    return fake


def start_scarce(lab: Lab, **changes: Any) -> Tuple[Gce, Ec2]:
    """Nodes n-[1-4]. GCE has no spot machines in either zone, and no quota for others; EC2 is the
    last offer, and has spot machines."""
    gce, ec2 = Gce(lab), Ec2(lab)
    gce.spot_capacity = False
    gce.inject("create", gce.refusal("quota"), times=999,
               when=lambda request: b"SPOT" not in request.body)
    offers = [{"cloud": "gce", **gce.offer(), "zone": list(gce.PLACES), "market": market}
              for market in ("spot", "on-demand")]
    lab.start(clouds={"gce": gce.account(), "ec2": ec2.account()}, nodesets={"n": {
        "max": 4, "shape": SMALL,
        "offers": [*offers, {"cloud": "ec2", **ec2.offer(), "market": "spot"}]}}, **changes)
    return gce, ec2


def start_by_hand(fake: Fake, *site: str, **options: Any) -> Fake:
    """The same, but Slurm's calls of resume and suspend do nothing, and machines start no slurmd.
    So a test can run our programs itself, one at a time."""
    run_programs_by_hand(fake)
    return start_cloud(fake, *site, **options)


def run_programs_by_hand(fake: FakeCloud) -> None:
    fake.boots = False
    for name in ("resume", "suspend"):
        (fake.lab.bin / name).rename(fake.lab.bin / f"real-{name}")
        (fake.lab.bin / name).symlink_to("/bin/true")


def resume(lab: Lab, nodes: str, *options: str, status: Optional[int] = 0) -> str:
    """After start_by_hand(): has Slurm power the nodes up, and does its part. Gives the log."""
    want(lab, nodes)
    return lab.program("real-resume", "--foreground", *options, nodes, status=status).stderr


def want(lab: Lab, nodes: str) -> None:
    lab.update(nodes, "state=power_up")
    wait_all(lab, nodes, "powering_up")


def suspend(lab: Lab, nodes: str, status: int = 0) -> str:
    unwant(lab, nodes)
    return lab.program("real-suspend", "--foreground", nodes, status=status).stderr


def unwant(lab: Lab, nodes: str) -> None:
    lab.update(nodes, "state=power_down_force")
    wait_all(lab, nodes, "powered_down")


def wait_all(lab: Lab, nodes: str, flag: str) -> None:
    states = ("sinfo", "-h", "-n", nodes, "-p", "main", "-O", "StateComplete:")
    wait_for(f"{nodes} to be {flag}", lambda: all(flag in row for row in lab.out(*states).split()))


def sync_until_clean(fake: FakeCloud) -> None:
    """Passes until the cloud has no machine and the ledger knows it."""
    wait_for("everything to be gone", lambda: fake.lab.sync(status=None) and not fake.nodes()
             and not fake.lab.ledger("SELECT 1 FROM launch WHERE state < 5"))


def our_tags(lab: Lab, batch: str = "planted0") -> Dict[str, str]:
    config = yaml.safe_load((lab.etc / "config.yaml").read_text())
    return {"slurmburst-cluster": config["id"], "slurmburst-owner": config["owner"],
            "slurmburst-batch": batch}


def start_jobs(lab: Lab, *nodes: str, partition: str = "main") -> List[str]:
    """One job on each node, which runs until finish_jobs()."""
    jobs = [lab.submit(f"echo >>began-$SLURM_JOB_ID; until [ -e {lab.work}/stop ]; do sleep 0.3; "
                       "done", "-w", node, "-p", partition) for node in nodes]
    wait_for("the jobs to run", lambda: all((lab.work / f"began-{job}").exists() for job in jobs))
    lab.wait_quiet()
    return jobs


def finish_jobs(lab: Lab, jobs: List[str]) -> None:
    """Fails unless each ran once, to its end."""
    (lab.work / "stop").touch()
    for job in jobs:
        lab.wait_job(job, "COMPLETED")
        assert (lab.work / f"began-{job}").read_text() == "\n"
    (lab.work / "stop").unlink()


def sync_for(lab: Lab, seconds: float, status: Optional[int] = 0) -> None:
    """Passes until every grace of so many seconds has run out, and one more."""
    end = time.monotonic() + seconds
    wait_for("the passes", lambda: lab.sync(status=status) and time.monotonic() > end)
    lab.sync(status=status)


def check_at_rest(fake: FakeCloud) -> None:
    """Each machine of ours backs exactly one powered node; each node out of service says why."""
    lab = fake.lab

    def agrees() -> bool:
        lab.sync(status=None)
        rows = [row.split("|", 2) for row in lab.out(
            "sinfo", "-ahN", "-O", "NodeList:|,StateComplete:|,Reason:").splitlines()]
        assert all(reason != "none" for _, state, reason in rows
                   if {"down", "drain"} & set(state.split("+")))
        with fake.lock:
            ours = [fake.node_of(machine) for machine in fake.machines.values()
                    if machine.tags.items() >= mark.items()]
        return sorted(ours) == sorted({node for node, state, _ in rows if "cloud" in state
                                       and not re.search("power(ed|ing)_down", state)})

    mark = our_tags(lab)
    del mark["slurmburst-batch"]
    wait_for("machines and nodes to agree", agrees)


def wrap_slurm(lab: Lab) -> Dict[str, str]:
    """`paths` for cluster.yaml, under which each Slurm command first sources lab.dir/hook."""
    directory = lab.dir / "slurm-bin"
    directory.mkdir()
    for tool in ("sinfo", "squeue", "sstat", "scontrol"):
        lab.command("install", "/dev/stdin", directory / tool, input=(
            f"#!/bin/sh\nPATH={os.environ['PATH']} tool={tool}\n"
            f"[ ! -e {lab.dir}/hook ] || . {lab.dir}/hook\nexec {tool} \"$@\"\n"))
    return {"slurm_bin": str(directory)}


def push_settings(lab: Lab, key: Optional[bytes] = None) -> Dict[str, str]:
    """`key` for cluster.yaml, for an image that has none."""
    lab.machines.image_key = None
    if key is None:
        lab.start_munged()
    (lab.dir / "burst.key").write_bytes(key or lab.machines.munge_key.read_bytes())
    return {"delivery": "push", "file": str(lab.own(lab.dir / "burst.key"))}


def boot_failure(lab: Lab, node: str = "n-1") -> str:
    """Powers a node up, and gives the reason that it is set down for."""
    lab.start_timer()
    lab.update(node, "state=power_up")
    lab.wait_state(node, "down")
    return lab.node(node, "Reason")


def block_port(port: int) -> List[str]:
    """A command after which this host can no longer connect to that port of any other."""
    return ["ip", "rule", "add", "ipproto", "tcp", "dport", str(port), "prohibit"]
