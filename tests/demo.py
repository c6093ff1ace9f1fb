"""./run demo [CLOUD]: three jobs power three nodes up and down, on a private Slurm."""
import getpass
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Dict

from fakes import FAKES
from lab.cluster import QUICK, Lab, wait_for
from lab.isolation import isolated

NODES = ["demo-1", "demo-2", "demo-3"]


def phase(lab: Lab, node: str) -> str:
    state = lab.state(node)
    for flag, words in (("down", "DOWN"), ("powering_up", "powering up"),
                        ("powering_down", "powering down"), ("powered_down", "off"),
                        ("allocated", "running a job")):
        if flag in state:
            return words
    return "idle"


def watch(lab: Lab) -> None:
    start, shown = time.monotonic(), [""]
    print("\n  time  " + "".join(f"{node:16}" for node in NODES))

    def finished() -> bool:
        row = "".join(f"{phase(lab, node):16}" for node in NODES)
        if row != shown[-1]:
            print(f"{time.monotonic() - start:5.1f}s  {row.rstrip()}", flush=True)
            shown.append(row)
        return row.split() == ["off"] * len(NODES) and not lab.out("squeue", "-h")
    wait_for("the jobs to run and the nodes to power down", finished)


def demonstrate(lab: Lab, kind: str) -> None:
    lab.open()
    nodeset: Dict[str, Any] = {"max": len(NODES)}
    fake = FAKES[kind](lab) if kind in FAKES else None
    if fake:
        nodeset["offers"] = [fake.offer()]
    else:
        nodeset["shape"] = {"cpus": 1, "memory": "256MiB"}
    users = {"SlurmUser": lab.user}
    if fake:
        users["SlurmdUser"] = getpass.getuser()
    lab.write_cluster(clouds={kind: fake.account() if fake else {"type": "local"}},
                      nodesets={"demo": nodeset}, timeouts={"idle": "2s"}, slurm={**QUICK, **users})
    print("$ slurmburst generate cluster.yaml --standalone")
    print(lab.generate("--standalone").stdout.partition("\nwrote")[0])
    lab.start_slurmctld()
    lab.start_timer()

    print("A private munged and slurmctld are running. Submitting three jobs.")
    jobs = [lab.submit("echo job $SLURM_JOB_ID ran on $SLURMD_NODENAME; sleep 2") for _ in NODES]
    watch(lab)
    print()
    for job in jobs:
        assert lab.job(job) == "COMPLETED", f"job {job} is {lab.job(job)}"
        print((lab.work / f"slurm-{job}.out").read_text(), end="")
    wait_for("every machine to go", lambda: not lab.pids("slurmd") and not (fake and fake.nodes()))
    lab.close()
    print("\nslurmburst.log:\n" + lab.log() + "\nNo machine is left.")


def main() -> int:
    kind = sys.argv[1] if len(sys.argv) > 1 else "local"
    if kind not in ("local", *FAKES):
        known = ", ".join(["local", *FAKES])
        print(f'there is no demo of "{kind}"; choose from {known}', file=sys.stderr)
        return 2
    lab = Lab(Path(tempfile.mkdtemp(prefix="slurmburst-demo-", dir="/tmp")))
    try:
        failure = isolated(lambda: demonstrate(lab, kind))
        if failure:
            print(lab.report(), failure, file=sys.stderr)
        return 1 if failure else 0
    finally:
        shutil.rmtree(lab.dir)


if __name__ == "__main__":
    sys.exit(main())
