"""Clusters that many tests start from."""
from typing import Any, Dict, Optional, TypeVar

import yaml

from fakes.cloud import FakeCloud

from .cluster import Lab, wait_for

SMALL = {"cpus": 1, "memory": "100MiB"}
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


def start_by_hand(fake: Fake, **options: Any) -> Fake:
    """The same, but Slurm's calls of resume and suspend do nothing, and machines start no slurmd.
    So a test can run our programs itself, one at a time."""
    fake.boots = False
    for name in ("resume", "suspend"):
        (fake.lab.bin / name).rename(fake.lab.bin / f"real-{name}")
        (fake.lab.bin / name).symlink_to("/bin/true")
    return start_cloud(fake, **options)


def resume(lab: Lab, nodes: str, *options: str, status: int = 0) -> str:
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
