"""Jobs on reserved capacity, in a cloud's queue, and on a slice of TPUs."""
import os
import re
import signal
import subprocess
import threading
import time

import pytest

from fakes.ec2 import Ec2
from fakes.ec2_reservations import target_of
from fakes.gce import Gce
from lab.cluster import wait_for
from lab.scenes import SMALL, push_settings, start_cloud, sync_for, sync_until_clean

HOUR = 3600
RUN = "echo $SLURM_JOB_NODELIST $SLURM_RESTART_COUNT >>ran"


def ran(lab):
    """The nodes of each job, and then its count of restarts if it has had any."""
    return (lab.work / "ran").read_text().splitlines()


def why(lab, job):
    return " ".join(lab.admin("why", "--job", job, status=None).stdout.split())


def reservations(lab):
    return lab.out("scontrol", "--oneliner", "show", "reservation").count("ReservationName=")


def start_with_block(lab, start, *other_offers, **changes):
    ec2 = Ec2(lab)
    block = ec2.reserve("cr-0a", is_block=True, start=start, end=time.time() + 3 * HOUR)
    offers = [{**ec2.offer(), "capacity_block": "cr-0a"}, *[ec2.offer(i) for i in other_offers]]
    start_cloud(ec2, nodeset={"offers": offers}, **changes)
    lab.start_timer()
    return ec2, block


def test_a_job_that_is_submitted_before_a_block_runs_in_it(lab):
    ec2, block = start_with_block(lab, time.time() + HOUR, timeouts={"idle": "1s"})
    wait_for("the nodes to be held back", lambda: "has not begun" in lab.node("n-2", "Reason"))
    job, too_long = lab.submit(RUN, "--time=60"), lab.submit(RUN, "--time=4:00:00")
    begins = time.strftime("%F %R UTC", time.gmtime(block.start))
    assert f"cr-0a begins at {begins}" in why(lab, job)
    assert not ec2.calls("create")

    block.start = time.time()
    lab.wait_jobs(job)
    machine, = ec2.machines.values()
    assert ran(lab) == ["n-1"] and target_of(machine.spec) == "cr-0a"
    sync_for(lab, 4)
    assert lab.is_up("n-1") and lab.job(too_long) == "PENDING"
    assert lab.admin_json("cost")["sum"]["total"] == 0

    block.end += 2 * HOUR
    lab.wait_jobs(too_long)
    assert ran(lab) == ["n-1", "n-1"] and len(ec2.calls("create")) == 1
    deleted = re.findall(r"(?:resv_delete|delete_reservation) complete for slurmburst\.(\w+)",
                         (lab.dir / "slurmctld.out").read_text())
    assert deleted == ["batch", "nodeset"]

    block.end = time.time() + 60
    wait_for("the instance to go", lambda: not ec2.nodes() and not reservations(lab))
    assert not lab.nodes_set_down()


def test_a_job_that_could_outlast_a_block_uses_the_next_offer(lab):
    ec2, _ = start_with_block(lab, time.time(), 1)
    lab.wait_jobs(lab.submit(RUN, "--time=60", "-w", "n-1"))
    lab.wait_jobs(lab.submit(RUN, "--time=4:00:00"))
    assert ran(lab) == ["n-1", "n-2"]
    assert [target_of(ec2.machine_of(node).spec) for node in ("n-1", "n-2")] == ["cr-0a", ""]


def start_queue(lab, offers, nodes=2, queue="10m", idle="1h"):
    gce = Gce(lab)
    return start_cloud(gce, key=push_settings(lab), timeouts={"idle": idle}, nodeset={
        "max": nodes, "timeouts": {"queue": queue}, "offers": offers(gce)})


def wait_queued(gce):
    request, = wait_for("the request", gce.queue.waiting)
    wait_for("resume to leave it", lambda: not gce.lab.pids("resume"))
    return request


def wait_until_nothing_is_left(gce):
    sync_until_clean(gce)
    wait_for("its resources to go", lambda: gce.lab.sync(status=None)
             and not gce.queue.left_behind() and not reservations(gce.lab))


def test_a_queued_job_survives_a_restart_and_a_killed_slurmsync(lab):
    gce = start_queue(lab, lambda gce: {**gce.flex_offer(), "price": 3600}, idle="2s")
    job = lab.submit(RUN, "-N2", "--time=30")
    request = wait_queued(gce)
    assert len(request.names) == 2 and request.run_seconds == (30 + 3) * 60

    lab.stop_slurmctld()
    lab.start_slurmctld()
    asked, killed = threading.Event(), threading.Event()
    gce.inject("resize-request", after=lambda reply: asked.set() or killed.wait(60) and reply)
    with subprocess.Popen([lab.bin / "slurmsync"]) as doomed:
        wait_for("slurmsync to ask", asked.is_set)
        os.kill(doomed.pid, signal.SIGKILL)
    killed.set()

    # An instance that comes before the others boots, gets no key, and goes again.
    lab.start_timer()
    gce.queue.grant_part()
    early = wait_for("the early instance", lambda: next(iter(gce.machines), None))
    wait_for("it to boot", lambda: "await_key" in lab.machines.console(early))
    sync_for(lab, 3)
    assert "start_slurmd" not in lab.machines.console(early)
    gce.queue.take_back()
    assert "Waiting for resources" in why(lab, job)
    assert lab.admin_json("cost")["sum"]["total"] == 0 and lab.job(job) == "CONFIGURING"

    gce.queue.grant()
    lab.wait_jobs(job)
    assert ran(lab) == ["n-[1-2]"] and gce.queue.requests == [request]
    wait_until_nothing_is_left(gce)
    assert not lab.nodes_set_down()


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_cancelled_job_leaves_nothing(lab, nodes):
    gce = start_queue(lab, Gce.flex_offer)
    job = lab.submit(RUN, f"-N{nodes}", "--time=30")
    wait_queued(gce)
    lab.command("scancel", job)
    wait_until_nothing_is_left(gce)
    lab.start_timer()
    wait_for("the nodes to return", lambda: not {"down", "drain"} & lab.state("n-1"))

    gce.queue.grants_at_once = True
    lab.wait_jobs(lab.submit(RUN, "--time=30"))


def test_a_queue_that_times_out_falls_back_with_no_requeue(lab):
    gce = start_queue(lab, lambda gce: [gce.flex_offer(), gce.offer(1)], queue="5s")
    lab.start_timer()
    lab.wait_jobs(lab.submit(RUN, "-N2", "--time=30", "--no-requeue"))
    assert ran(lab) == ["n-[1-2]"] and len(gce.queue.requests) == 1
    assert gce.machine_of("n-1").place == gce.PLACES[1]
    wait_for("the request's resources to go", lambda: not gce.queue.left_behind())


def test_two_jobs_run_in_turn_on_a_slice_and_a_lost_host_ends_it(lab):
    gce = start_queue(lab, Gce.slice_offer, nodes=4)
    gce.queue.grants_at_once = True
    lab.start_timer()
    lab.wait_job(lab.submit(RUN, "-w", "n-2"), "COMPLETED")
    lab.wait_jobs(lab.submit(RUN, "-N4"))
    assert ran(lab) == ["n-2", "n-[1-4]"] and len(gce.queue.requests) == 1

    job = lab.submit(f"{RUN}; [ $SLURM_RESTART_COUNT ] || sleep 600", "-N4")
    wait_for("the third job", lambda: len(ran(lab)) == 3)
    first = set(gce.machines)
    gce.take_away(gce.machine_of("n-3").ref)
    wait_for("the slice to go", lambda: not first & set(gce.machines), 120)
    wait_for("the job to run again", lambda: len(ran(lab)) == 4, 120)
    lab.wait_jobs(job)
    assert ran(lab)[3] == "n-[1-4] 1" and len(gce.queue.requests) == 2

    lab.update("n-1", "state=power_down")
    wait_until_nothing_is_left(gce)


@pytest.mark.parametrize("nodeset, changes, words", [
    ({}, {"key": None}, 'set "key: {delivery: push}"'),
    ({"min": 1}, {}, 'remove "min" and "spare"'),
    ({"on_suspend": "stop"}, {}, "cannot be stopped"),
    ({"timeouts": {"queue": "18h"}}, {}, "lower timeouts.queue"),
    ({"offers": "slice"}, {}, "one slice, which has 4 hosts"),
    ({"offers": "plain", "timeouts": {"queue": "1h"}}, {}, "no offer of this node set queues")])
def test_what_a_queue_cannot_go_with_is_refused(lab, nodeset, changes, words):
    gce = Gce(lab)
    offers = {"slice": gce.slice_offer(), "plain": gce.offer(), None: gce.flex_offer()}
    path = lab.write_cluster(
        clouds={"sky": gce.account()}, **{"key": {"delivery": "push"}, **changes},
        nodesets={"n": {"max": 2, "shape": SMALL, **nodeset,
                        "offers": offers[nodeset.get("offers")]}})
    assert words in lab.admin("check", path, status=2).stderr
