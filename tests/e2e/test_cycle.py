"""Nodes power up, run jobs and power down, under a real slurmctld and the generated cloud.conf."""
import json
import os
import signal
import subprocess

import pytest

from fakes.gce import Gce
from lab.cluster import wait_for
from lab.scenes import SMALL, start_cloud, start_local, sync_until_clean


def test_local_power_up_and_down_as_an_ordinary_user(lab):
    start_local(lab)
    lab.power_up("n-[1-2]")
    assert [os.stat(f"/proc/{pid}").st_uid != 0 for pid in lab.pids("slurmd")] == [True] * 2
    lab.update("n-[1-2]", "state=power_down")
    wait_for("both slurmds to end", lambda: not lab.pids("slurmd"))
    wait_for("the ledger to agree", lambda: lab.sync()
             and lab.ledger("SELECT state FROM launch") == [(5,)] * 2)
    assert {path.owner() for path in lab.state_dir.rglob("*")} == {lab.user} != {"root"}


def test_cloud_power_up_and_down(lab):
    gce = start_cloud(Gce(lab))
    lab.power_up("n-1")
    assert lab.node("n-1", "NodeAddr") == gce.machine_of("n-1").address
    lab.update("n-1", "state=power_down")
    wait_for("the machine to go", lambda: not gce.nodes())
    sync_until_clean(gce)


def test_sbatch_on_a_configless_node_with_stock_timing(lab):
    gce = start_cloud(Gce(lab), fast_start=False, timeouts={"idle": "2s"})
    assert "PrologSlurmctld" not in (lab.etc / "cloud.conf").read_text()
    job = lab.submit("hostname; ls /etc/slurm /run/slurm/conf/", "-o", "out")
    lab.wait_job(job, "COMPLETED")
    output = (lab.work / "out").read_text()
    assert output.startswith("n-1\n/etc/slurm:\n\n") and "cloud.conf" in output
    wait_for("the idle node's machine to go", lambda: not gce.nodes())
    assert lab.ledger("SELECT jobs FROM launch") == [(job,)]


@pytest.mark.parametrize("kind", ["local", "gce"])
def test_two_node_srun(lab, kind):
    user = {}
    if kind == "local":
        start_local(lab)
        user = {"user": lab.user} if os.geteuid() == 0 else {}
    else:
        start_cloud(Gce(lab))
    result = lab.command("srun", "-N2", "printenv", "SLURMD_NODENAME", **user)
    assert sorted(result.stdout.split()) == ["n-1", "n-2"]


def test_on_premises_node_is_never_powered_down(lab):
    gce = Gce(lab)
    address = lab.machines.new_address()
    start_cloud(gce, f"NodeName=own NodeAddr={address} CPUs=1", nodeset={"max": 1},
                timeouts={"idle": "1s"}, partitions={"main": {"nodes": "own"}})
    lab.machines.boot("own", "own", address, ["#!/bin/sh\nnode_name() { echo own; }\n"
                                              + (lab.etc / "startup.sh").read_text()])
    wait_for("the site's node", lambda: lab.is_up("own"))
    lab.start_timer()
    assert sorted(lab.out("srun", "-N2", "hostname").split()) == ["n-1", "own"]
    lab.wait_state("n-1", "powered_down")
    assert "own: no-op: the node is in none of our node sets" in lab.program(
        "suspend", "--foreground", "own").stderr
    assert lab.state("own") == {"idle"}
    assert lab.out("srun", "-w", "own", "hostname") == "own"


def test_min_nodes_are_kept_up(lab):
    start_local(lab, nodeset={"min": 1, "idle": "1s"})
    assert 'n-1: power-up: the node is one of those that "min"' in lab.sync("--dry-run").stdout
    lab.start_timer()
    wait_for("n-1", lambda: lab.is_up("n-1"))
    lab.power_up("n-2")
    lab.wait_state("n-2", "powered_down")
    assert lab.is_up("n-1")
    os.kill(*lab.pids("slurmd"), signal.SIGTERM)
    wait_for("a new slurmd", lambda: lab.ledger(
        "SELECT state FROM launch WHERE node = 'n-1' ORDER BY serial") == [(5,), (3,)])


def test_a_failing_local_start_is_named(lab):
    start_local(lab, clouds={"here": {"type": "local", "slurmd": "/absent/slurmd"}})
    lab.update("n-1", "state=power_up")
    wait_for("the cause", lambda: "cannot run /absent/slurmd" in lab.node("n-1", "Reason"))


def test_restart_or_reconfigure(lab):
    def needs(**nodeset):
        lab.write_cluster(clouds={"here": {"type": "local"}},
                          nodesets={"n": {"max": 2, "shape": SMALL, **nodeset}})
        return json.loads(lab.generate("--json").stdout)["slurm_needs"]

    start_local(lab)
    assert needs() == "nothing"
    assert needs(idle="7m") == "reconfigure"
    lab.command("scontrol", "reconfigure")
    assert "SuspendTime=420" in lab.out("scontrol", "-a", "show", "partition", "slurmburst-n")
    assert needs(max=3) == "restart"
    assert needs(max=3, idle="8m") == "restart"  # the first one has not happened yet
    assert "n-3: alert: the node is configured, but Slurm does not" in lab.sync(status=1).stderr
    lab.stop_slurmctld()
    lab.start_slurmctld()
    assert needs(max=3, idle="8m") == "nothing"
    lab.write_site("Prolog=/bin/true", local=True)
    assert needs(max=3) == ("restart" if lab.slurm_version() >= 2311 else "reconfigure")

    lab.power_up("n-3")
    lab.write_cluster(clouds={"here": {"type": "local"}}, nodesets={"n": {"max": 2}})
    assert "local node n-3 is in use" in lab.generate(status=2).stderr


def site_prolog(lab, script):
    path = lab.dir / "site prolog's"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return f'PrologSlurmctld="{path}"'


def test_fast_start_waits_for_the_node_and_runs_the_sites_prolog(lab):
    gce = Gce(lab)
    gce.create_seconds = 3
    script = f"echo $SLURM_JOB_ID >>{lab.work}/prolog; [ $SLURM_JOB_ID = 1 ]"
    start_cloud(gce, site_prolog(lab, script))
    job = lab.submit("true")
    wait_for("the machine", gce.nodes)
    assert lab.pids("prolog") and lab.job(job) == "CONFIGURING"
    wait_for("the prolog to end", lambda: not lab.pids("prolog"))
    assert "powering_up" not in lab.state("n-1")
    lab.wait_job(job, "COMPLETED")
    refused = lab.submit("true", "--no-requeue")
    wait_for("that prolog to stop the job", lambda: lab.job(refused) in ("CANCELLED", "FAILED"))
    assert (lab.work / "prolog").read_text().split() == [job, refused]


def test_fast_start_can_neither_fail_nor_hold_a_job(lab):
    gce = Gce(lab)
    gce.boots = False
    start_cloud(gce, "PrologEpilogTimeout=5")
    job = lab.submit("true")
    wait_for("the machine", gce.nodes)
    wait_for("the prolog to give up", lambda: not lab.pids("prolog"))
    assert lab.job(job) == "CONFIGURING" and "prolog" not in (lab.dir / "slurmctld.out").read_text()

    def status():
        return subprocess.run([lab.etc / "cloud_prolog.sh"],
                              env={"SLURM_JOB_NODELIST": "n-1"}).returncode
    (lab.etc / "config.yaml").write_text("[")
    assert status() == 0
    (lab.bin / "prolog").unlink()
    assert status() == 0
