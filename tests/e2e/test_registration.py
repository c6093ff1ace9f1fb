"""slurmctld must never take a node for rebooted while it has a job: not when slurmctld restarts
just after the node has joined, and not when slurmd does."""
import os
import re
import signal
from pathlib import Path

import pytest

from fakes.ec2 import Ec2
from fakes.gce import Gce
from fakes.kubernetes import Kubernetes
from lab.cluster import wait_for
from lab.local import Local
from lab.oracles import needs_oracles
from lab.scenes import finish_jobs, start_cloud, start_jobs, start_local
from lab.sshd import make_key, needs_ssh, public, start_sshd


class SshHost(Local):
    """The controller's host once more, but reached by SSH, and with a slurmd that root runs."""

    def account(self):
        identity = self.lab.own(make_key(self.lab, "identity"))
        host_key, known = make_key(self.lab, "host"), self.lab.dir / "known_hosts"
        known.write_text(f"ctl {public(host_key)}\n")
        start_sshd(self.lab, public(identity), host_key)
        return {"type": "ssh", "identity": str(identity), "known_hosts": str(known)}

    def offer(self):
        return {"host": "ctl", "stop": "true",
                "start": f"SLURM_CONF={self.lab.etc}/slurm.conf slurmd -b -N {{node}}"}


class Container(Gce):
    """A machine that seems to have booted long ago."""

    def __init__(self, lab):
        super().__init__(lab)
        self.own_boot = False


STARTED_BY_US = [Local, Container, Ec2, pytest.param(Kubernetes, marks=needs_oracles)]


def registrations(lab):
    return (lab.dir / "slurmctld.out").read_text().count(
        "_slurm_rpc_node_registration complete for n-1")


def start(lab, kind, **changes):
    site = ["SlurmctldDebug=debug2"]
    if kind is SshHost:
        site += [f"SlurmdSpoolDir={lab.dir}/spool", "SlurmdPidFile=/run/absent/%h-%n.pid"]
    return start_cloud(kind(lab), *site, nodeset={"max": 1}, **changes)


@pytest.mark.parametrize("kind", [*STARTED_BY_US, pytest.param(SshHost, marks=needs_ssh)])
def test_a_job_outlives_a_restart_of_slurmctld_just_after_its_node_joined(lab, kind):
    """The clock's step does what rounding and a slow message do only now and then. A job's
    launch would count as a later answer, and without fast_start that is still to come."""
    start(lab, kind, fast_start=False)
    job = lab.submit("sleep 999", "--no-requeue")
    wait_for("n-1 to join", lambda: lab.is_up("n-1") and registrations(lab))
    lab.stop_slurmctld()
    before = registrations(lab)
    library = lab.out("faketime", "now", "printenv", "LD_PRELOAD")
    lab.start_slurmctld("env", f"LD_PRELOAD={library}", "FAKETIME=+2", "DONT_FAKE_MONOTONIC=1")
    wait_for("it to register again", lambda: registrations(lab) > before)
    assert lab.is_up("n-1"), lab.node("n-1", "Reason")
    assert lab.job(job) in ("CONFIGURING", "RUNNING")


@pytest.mark.parametrize("kind", STARTED_BY_US)
def test_a_job_outlives_its_slurmd(lab, kind):
    start(lab, kind)
    jobs = start_jobs(lab, "n-1")
    for _ in range(2):
        before = registrations(lab)
        os.kill(*lab.pids("slurmd"), signal.SIGKILL)
        wait_for("another slurmd", lambda: registrations(lab) > before)
    lab.sync()
    assert lab.is_up("n-1"), lab.node("n-1", "Reason")
    finish_jobs(lab, jobs)


def test_only_a_machine_with_no_boot_of_its_own_reports_one(lab, any_cloud):
    sky = start_cloud(any_cloud(lab))
    for node, sky.own_boot in (("n-1", True), ("n-2", False)):
        earlier = set(lab.pids("slurmd"))
        lab.power_up(node)
        pid = min(set(lab.pids("slurmd")) - earlier)
        assert ("-b" in Path(f"/proc/{pid}/cmdline").read_text().split("\0")) != sky.own_boot


KILLS_THE_DELAY = "kill -KILL $(tr ' ' '\\n' </proc/$PPID/task/$PPID/children | grep -vx $$)"


@pytest.mark.parametrize("first_run, runs", [
    ("true", 1), ("cat {pid_file}; sleep 1", 4), (f"{KILLS_THE_DELAY}; sleep 1", 4)],
    ids=["ends-at-once", "registers", "delay-cannot-clean-up"])
def test_a_local_slurmd_that_cannot_stay_up_is_given_up(lab, first_run, runs):
    """One that ends before it can register is not tried again."""
    pid_file = lab.dir / "slurm/n-1.pid"
    slurmd = lab.machines.install("failing", f"""echo "$*" >>{lab.work}/runs
        case $* in *-b*) {first_run.format(pid_file=pid_file)} ;; esac
        exit 1""")
    start_local(lab, clouds={"here": {"type": "local", "slurmd": slurmd}})
    lab.start_timer()
    lab.update("n-1", "state=power_up")
    wait_for("the node to be failed", lambda: re.search("n-1: fail-node: .*stopped", lab.log()))
    assert (lab.work / "runs").read_text().splitlines() == [
        "-D -b -c -N n-1", *["-D -N n-1"] * (runs - 1)]
    wait_for("the FIFO to go", lambda: not pid_file.exists())
