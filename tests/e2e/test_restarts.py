"""slurmctld stops just as a job starts. From then on it sends nothing to the nodes."""
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from fakes.gce import Gce
from lab.backup import BACKUP, add_host, on_spare, start_spare
from lab.cluster import wait_for
from lab.machines import CONTROLLER_ADDRESS
from lab.scenes import finish_jobs, start_cloud, start_jobs, start_local, sync_for, wrap_slurm

QUICK_TO_MISS = "BatchStartTimeout=1"
NOTES_RESTARTS = "echo ${SLURM_RESTART_COUNT:-0} >>ran-$SLURM_JOB_ID"


def slurmctld_says(lab, pattern):
    return re.search(pattern, (lab.dir / "slurmctld.out").read_text())


@contextlib.contextmanager
def stopping(lab):
    """slurmctld waits for a request that is half sent, and only then saves its state."""
    with socket.create_connection((CONTROLLER_ADDRESS, 6817)) as connection:
        connection.send(b"\0\0")
        lab.command("scontrol", "ping")
        lab.slurmctld.terminate()
        wait_for("slurmctld to begin to stop", lambda: slurmctld_says(lab, "Terminate signal"))
        yield
    lab.slurmctld.wait()


def start_nodes(lab, *site, **changes):
    """Only from 23.11 can sstat reach a node whose address slurmctld alone knows."""
    if lab.slurm_version() >= 2311:
        start_cloud(Gce(lab), QUICK_TO_MISS, *site, nodeset={"max": 3}, **changes)
    else:
        here = {"type": "local", "slurmd": shutil.which("slurmd")}
        start_local(lab, QUICK_TO_MISS, *site, nodeset={"max": 3}, clouds={"here": here}, **changes)
    lab.power_up("n-[1-3]")


def submit_as_slurmctld_stops(lab, *options_of_each):
    """Gives the jobs, which Slurm shows as running though no node has them."""
    (lab.bin / "prolog").unlink()
    lab.command("install", "/dev/stdin", lab.bin / "prolog", input=(
        f"#!/bin/sh\n: >{lab.work}/prolog-$SLURM_JOB_ID\n"
        f"until [ -e {lab.work}/go ]; do /bin/sleep 0.1; done\n"))
    jobs = [lab.submit(NOTES_RESTARTS, *options) for options in options_of_each]
    wait_for("the prologs", lambda: all((lab.work / f"prolog-{job}").exists() for job in jobs))
    with stopping(lab):
        (lab.work / "go").touch()
        wait_for("Slurm to start the jobs", lambda: all(
            slurmctld_says(lab, rf"JobId={job}(_\S+)? is complete") for job in jobs))
    return jobs


def test_a_job_that_slurm_never_sent_is_requeued_unless_it_forbids_that(lab):
    start_nodes(lab)
    healthy = start_jobs(lab, "n-1")
    lost, forbids = submit_as_slurmctld_stops(lab, ["--array=4"], ["--no-requeue"])
    lab.start_slurmctld()
    assert lab.job(lost) == lab.job(forbids) == "RUNNING" and not list(lab.work.glob("ran-*"))
    lab.start_timer()
    lab.wait_jobs(lost)
    assert (lab.work / f"ran-{lost}").read_text() == "1\n"
    wait_for("the warning", lambda: f"job {forbids}: its node does not have it" in lab.log())
    assert "submit the job again" in lab.job(forbids, "admin_comment")
    assert lab.job(forbids, "RestartCnt") == "0"
    finish_jobs(lab, healthy)


def test_a_backup_that_takes_over_requeues_such_a_job(lab):
    add_host(lab, "spare")
    start_nodes(lab, *BACKUP, paths={"state": None})
    start_spare(lab)
    lab.wait_jobs(lab.submit("sleep 1"))  # The backup's own start is now seconds past.
    lab.sync()
    [lost] = submit_as_slurmctld_stops(lab, [])
    wait_for("the job", lambda: lab.command(*on_spare(lab, f"{lab.bin}/slurmsync"), status=None)
             and (lab.work / f"ran-{lost}").exists())
    lab.wait_jobs(lost)
    assert (lab.work / f"ran-{lost}").read_text() == "1\n"


def test_without_a_restart_no_node_is_asked_for_its_job(lab):
    start_nodes(lab, paths=wrap_slurm(lab))
    (lab.dir / "hook").write_text(f"[ $tool != sstat ] || : >{lab.work}/asked")
    lab.wait_jobs(lab.submit("sleep 1"))  # The start of slurmctld is now seconds past.
    jobs = start_jobs(lab, "n-1")
    sync_for(lab, 14)
    assert not (lab.work / "asked").exists()
    finish_jobs(lab, jobs)


def test_with_a_prolog_a_short_job_is_requeued_before_it_times_out(lab):
    start_nodes(lab, "Prolog=/bin/true")
    [lost] = submit_as_slurmctld_stops(lab, ["--time=1"])
    lab.start_slurmctld()
    lab.start_timer()
    wait_for("the job", (lab.work / f"ran-{lost}").exists, 120)
    lab.wait_jobs(lost)
    assert (lab.work / f"ran-{lost}").read_text() == "1\n"


def test_a_job_in_a_slow_prolog_of_the_sites_is_left_alone(lab):
    lab.command("install", "/dev/stdin", lab.dir / "slow", input=(
        f"#!/bin/sh\n: >{lab.work}/in-prolog\n"
        f"until [ -e {lab.work}/go ]; do /bin/sleep 0.1; done\n"))
    start_nodes(lab, f"Prolog={lab.dir}/slow")
    job = lab.submit(NOTES_RESTARTS)
    wait_for("the Prolog", (lab.work / "in-prolog").exists)
    lab.stop_slurmctld()
    lab.start_slurmctld()
    sync_for(lab, 16)
    (lab.work / "go").touch()
    lab.wait_jobs(job)
    assert (lab.work / f"ran-{job}").read_text() == "0\n"


@pytest.mark.parametrize("fate", ["ends", "begins", "is-not-heard"])
def test_a_job_that_did_start_is_not_run_again(lab, fate):
    """The job ends before its node is asked, it begins after that, or the node does not answer."""
    start_nodes(lab, paths=wrap_slurm(lab))
    jobs = start_jobs(lab, "n-1")
    lab.stop_slurmctld()
    lab.start_slurmctld()
    absent = f"echo 'sstat: debug:  StepId={jobs[0]}.batch has already completed'"
    ends = f': >{lab.work}/stop; until [ -z "$(squeue -h)" ]; do sleep 0.1; done'
    says = {"ends": f"{ends}; {absent}",
            "begins": f"[ -e {lab.work}/asked ] || {absent}",
            "is-not-heard": "echo 'sstat: error: Socket timed out on send/recv operation'"}[fate]
    (lab.dir / "hook").write_text(
        f"[ $tool != sstat ] || {{ {says}; : >{lab.work}/asked; exit; }} >&2")
    wait_for("a pass to ask", lambda: lab.sync() and (lab.work / "asked").exists())
    assert lab.job(jobs[0], "RestartCnt") == "0"
    finish_jobs(lab, jobs)


def stop_between_looks(pid):
    """A prolog holds a lock while it reads Slurm for all of them."""
    os.kill(pid, signal.SIGSTOP)
    wait_for("it to stop", lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
    if not any("lock:" in path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()):
        return True
    os.kill(pid, signal.SIGCONT)


def test_the_prolog_starts_no_job_while_slurmctld_stops(lab):
    """It has another prolog's word, from before, that the node is up."""
    sky = Gce(lab)
    sky.boots = False
    start_cloud(sky, QUICK_TO_MISS)
    job = lab.submit(NOTES_RESTARTS, "-w", "n-1")
    wait_for("the instance", lambda: sky.nodes() and "set-address" in lab.log())
    [prolog] = wait_for("the prolog", lambda: lab.pids("prolog"))
    wait_for("a pause in its work", lambda: stop_between_looks(prolog))
    sky.boots = True
    sky.start(sky.machine_of("n-1").ref)
    wait_for("the node", lambda: lab.is_up("n-1"))
    lab.program("prolog", "1m", env={**os.environ, "SLURM_JOB_NODELIST": "n-1"})
    with stopping(lab), contextlib.suppress(ProcessLookupError, FileNotFoundError):
        os.kill(prolog, signal.SIGCONT)
        children = Path(f"/proc/{prolog}/task/{prolog}/children")
        wait_for("it to ask Slurm", lambda: children.read_text() and lab.pids("sinfo"))
    lab.start_slurmctld()
    lab.start_timer()
    lab.wait_jobs(job)
    kills_prologs_first = lab.slurm_version() > 2411
    assert (lab.work / f"ran-{job}").read_text() == ("1\n" if kills_prologs_first else "0\n")


def test_where_slurm_kills_prologs_first_none_waits_for_a_job_that_it_would_lose(lab):
    sky = Gce(lab)
    sky.boots = False
    start_cloud(sky, nodeset={"max": 3})
    assert ("--requeueable-only" in (lab.etc / "cloud_prolog.sh").read_text()) == \
        (lab.slurm_version() > 2411)
    subprocess.Popen(["salloc", "-w", "n-1", "true"], stdin=subprocess.DEVNULL)
    interactive = wait_for("salloc", lambda: lab.out("squeue", "-ho", "%i"))
    jobs = [interactive, lab.submit("true", "-w", "n-2"),
            lab.submit("true", "-w", "n-3", "--no-requeue")]
    wait_for("the instances", lambda: len(sky.nodes()) == 3)
    *waiting, hasty = [
        subprocess.Popen([lab.bin / "prolog", "--requeueable-only", "10m"], env={
            **os.environ, "SLURM_JOB_ID": job, "SLURM_JOB_NODELIST": f"n-{number}"})
        for number, job in enumerate(jobs, 1)]
    assert hasty.wait(60) == 0
    sync_for(lab, 2)
    assert [prolog.poll() for prolog in waiting] == [None, None]
