"""Ways in which comparable tools have leaked machines or killed jobs."""
import json
import os
import signal
import subprocess
import threading

from fakes.server import lose
from lab.cluster import wait_for
from lab.scenes import (SMALL, check_at_rest, finish_jobs, our_tags, resume, start_by_hand,
                        start_cloud, start_jobs, suspend, sync_for, sync_until_clean, wrap_slurm)


def nodeset(sky, **changes):
    return {"max": 2, "shape": SMALL, "offers": sky.offer(), **changes}


def test_no_machine_outlives_its_node(lab, any_cloud):
    sky = any_cloud(lab)
    lab.start(clouds={"sky": sky.account()}, timeouts={"resume": "15s"},
              nodesets={"a": nodeset(sky), "b": nodeset(sky)})
    lab.power_up("a-[1-2],b-1")
    stubborn = sky.machine_of("a-1").ref
    sky.create_seconds, sky.failing_deletes = 18, 1
    sky.inject("delete", sky.refusal("denied"), times=999,
               when=lambda request: stubborn in request.target + request.body.decode())
    lab.update("b-2", "state=power_up")
    lab.update("a-[1-2],b-1", "state=power_down")
    lab.wait_state("b-2", "down")
    wait_for("all but one to go", lambda: lab.sync(status=None) and sky.nodes() == ["a-1"])
    lab.ledger("UPDATE launch SET retired_ms = retired_ms - 3600000 WHERE node = 'a-1'")
    assert "instance has outlived its delete in sky by 1h" in lab.sync(status=1).stderr
    sky.faults.clear()
    sync_until_clean(sky)
    check_at_rest(sky)


def test_a_machine_that_boots_too_late_does_not_join(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), timeouts={"resume": "2s"})
    sky.create_seconds = 4
    sky.inject("delete", sky.refusal("denied"), times=999)
    lab.update("n-1", "state=power_up")
    wait_for("the machine", sky.nodes)
    wait_for("its refusal", lambda: "check_deadline failed" in lab.machines.console(
        sky.machine_of("n-1").ref))
    assert not lab.pids("slurmd")


def test_could_not_read_is_not_nothing_there(lab, any_cloud):
    def everything():
        return lab.ledger("SELECT * FROM launch"), len(sky.calls("delete")), sky.nodes()

    sky = start_cloud(any_cloud(lab), "MessageTimeout=3", nodeset={"max": 11},
                      paths=wrap_slurm(lab))
    jobs = start_jobs(lab, *(f"n-{number}" for number in range(1, 11)))
    lab.sync()
    sky.page_size = 6
    sky.plant("n-11", our_tags(lab))  # a pass that acted would record this
    before = everything()

    lab.stop_slurmctld()
    assert "cannot read Slurm" in lab.sync(status=1).stderr
    lab.start_slurmctld()
    for hook in (f"[ $tool != sinfo ] || kill -STOP {lab.slurmctld.pid}",
                 '[ $tool != sinfo ] || { sinfo "$@" | head -c 50; exit 0; }'):
        (lab.dir / "hook").write_text(hook)
        assert "cannot read Slurm" in lab.sync(status=1).stderr
        lab.slurmctld.send_signal(signal.SIGCONT)
    (lab.dir / "hook").unlink()
    for fault in ({"reply": sky.refusal("unavailable"), "when": sky.is_later_page},
                  {"reply": sky.refusal("throttled")}):
        sky.inject("list", times=999, **fault)
        assert "cannot list instances" in lab.sync(status=1).stderr
        sky.faults.clear()
    assert everything() == before
    finish_jobs(lab, jobs)
    check_at_rest(sky)


def test_failing_boots_pause_their_node_set_until_a_probe_boots(lab, any_cloud):
    broken, healthy = any_cloud(lab), any_cloud(lab)
    broken.boots = False
    lab.start("AuthInfo=cred_expire=5", timeouts={"resume": "12s"}, sync={"cooldown": "3s"},
              clouds={"bad": broken.account(), "good": healthy.account()},
              nodesets={"bad": nodeset(broken, max=4, max_failed_boots=2,
                                       offers={"cloud": "bad", **broken.offer()}),
                        "good": nodeset(healthy, offers={"cloud": "good", **healthy.offer()})},
              partitions={"main": {"nodesets": "good"}, "bad": {"nodesets": "bad"}})
    jobs = start_jobs(lab, "good-1")
    lab.start_timer()
    unlucky = lab.submit("true", "-p", "bad", "-N2")
    wait_for("the breaker", lambda: "failed boots: 2 in a row" in lab.out("sinfo", "-R", "-o%E"))
    assert "ResumeTimeout reached" in lab.log() and (lab.state_dir / "console/bad-1.log").exists()
    wait_for("a probe to fail", lambda: lab.ledger("SELECT failures FROM breaker") == [(3,)])
    assert lab.ledger("SELECT count(*) FROM launch WHERE node LIKE 'bad%'") == [(2 + 2 + 1,)]
    broken.boots = True
    lab.wait_job(unlucky, "COMPLETED")
    wait_for("every node to return", lambda: not lab.out("sinfo", "-Rh"))
    finish_jobs(lab, jobs)
    assert len(healthy.calls("create")) == 1 and not healthy.calls("delete")


def test_a_drain_that_has_ended_keeps_no_failed_node_out(lab, any_cloud):
    """Slurm 24.11 still has the drain's reason when it sets the node down."""
    sky = start_cloud(any_cloud(lab), timeouts={"resume": "8s"}, sync={"cooldown": "1s"})
    sky.boots = False
    lab.update("n-1", "state=drain", "reason=by hand")
    lab.update("n-1", "state=resume")
    lab.update("n-1", "state=power_up")
    lab.wait_state("n-1", "down")
    wait_for("the node to return", lambda: lab.sync() and "down" not in lab.state("n-1"))


def test_a_node_that_is_still_working_keeps_its_machine(lab, any_cloud):
    for name, text in (("epilog", f"[ $SLURMD_NODENAME != n-3 ] || until [ -e {lab.work}/tidy ]; "
                                  "do sleep 0.3; done"), ("reboot", f"touch {lab.work}/reboot")):
        lab.command("install", "/dev/stdin", lab.dir / name,
                    input=f"#!/bin/sh\nPATH=/usr/bin:/bin\n{text}\n")
    sky = start_cloud(any_cloud(lab), f"Epilog={lab.dir}/epilog", f"RebootProgram={lab.dir}/reboot",
                      nodeset={"max": 4})
    lab.update("n-4", "state=power_up")
    short = lab.submit("true", "-w", "n-3")
    jobs = start_jobs(lab, "n-1", "n-2")
    lab.wait_job(short, "COMPLETING")
    wait_for("n-4", lambda: lab.is_up("n-4"))
    lab.sync()
    lab.update("n-1", "state=drain", "reason=by hand")
    lab.update("n-[2-3]", "state=power_down")
    lab.command("scontrol", "reboot", "nextstate=resume", "n-4")
    wait_for("the reboot", (lab.work / "reboot").exists)
    rebooted = sky.machine_of("n-4").ref
    sky.stop(rebooted)
    sync_for(lab, 4)
    assert not sky.calls("delete")
    sky.start(rebooted)
    wait_for("n-4 to be back", lambda: lab.sync() and lab.is_up("n-4"))
    (lab.work / "tidy").touch()
    finish_jobs(lab, jobs)
    wait_for("n-[2-3] to go", lambda: sky.nodes() == ["n-1", "n-4"])
    assert sky.machine_of("n-4").ref == rebooted
    check_at_rest(sky)


def test_a_resume_for_a_served_node_replaces_its_machine(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), nodeset={"max": 1})
    lab.power_up("n-1")
    lab.sync()
    old = sky.machine_of("n-1").ref
    lab.wait_job(lab.submit("true", "--reboot"), "COMPLETED")
    check_at_rest(sky)
    # 24.11 calls no program for this on a cloud node.
    assert (sky.machine_of("n-1").ref != old) == (lab.slurm_version() < 2411)


def test_a_new_machine_is_neither_missing_nor_an_orphan(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), nodeset={"max": 1}, sync={"listing_lag": "8s"})
    for _ in ("the first launch", "and one more, with a grace of its own"):
        listed, release = threading.Event(), threading.Event()
        sky.inject("list", after=lambda reply: listed.set() or release.wait() and reply)
        early = subprocess.Popen([lab.bin / "slurmsync"])  # lists before the resume, and stalls
        listed.wait()
        sky.listing_lag = sky.id_lag = 5
        sky.addressless = True
        deletes = len(sky.calls("delete"))
        srun = subprocess.Popen(["srun", "sleep", "6"])
        wait_for("the machine", sky.nodes)
        release.set()
        assert early.wait() == 0
        wait_for("srun", lambda: lab.sync() and srun.poll() is not None)
        assert srun.returncode == 0 and len(sky.calls("delete")) == deletes
        sky.addressless = False
        lab.update("n-1", "state=power_down")
        lab.wait_state("n-1", "powered_down")
        sync_until_clean(sky)
    assert not lab.nodes_set_down()


def test_no_duplicate_or_unlabelled_machine(lab, any_cloud):
    def kill(reply):
        for pid in lab.pids("resume"):
            os.kill(pid, signal.SIGKILL)

    sky = any_cloud(lab)
    start_cloud(sky, nodeset={"max": 3,
                              "offers": [sky.offer(0), {**sky.offer(1), "market": "spot"}]})
    lab.start_timer()
    jobs = []
    for node, after in (("n-1", lose), ("n-2", kill)):
        sky.inject("create", after=after)
        jobs += start_jobs(lab, node)
    sky.create_seconds = 6
    sky.inject("create", after=lambda reply: setattr(sky, "boots", False) or sky.refusal("quota"))
    lab.update("n-3", "state=power_up")
    wait_for("the machine that was refused, and the next", lambda: sky.nodes().count("n-3") == 2)
    refused, = (m for m in sky.machines.values()
                if sky.node_of(m) == "n-3" and m.place == sky.PLACES[0])
    refused.startup, sky.boots = "", True
    wait_for("the first to go", lambda: refused.ref not in sky.machines)
    lab.program("resume", "--foreground", "n-[1-2]")
    finish_jobs(lab, jobs)
    check_at_rest(sky)
    assert sky.nodes() == ["n-1", "n-2", "n-3"]


def test_other_peoples_machines_are_not_touched(lab, any_cloud):
    sky = start_by_hand(any_cloud(lab), "NodeName=own NodeAddr=127.0.0.1 State=DOWN Reason=mine",
                        partitions={"main": {"nodes": "own"}}, id="hpc-lab-cluster")
    theirs = {sky.plant("n-1", {}).ref, sky.plant("n-1", {
        **our_tags(lab), "slurmburst-cluster": "hpc-lab-cluster-2"}).ref}
    resume(lab, "n-1")
    suspend(lab, "n-1")
    lab.program("real-suspend", "--foreground", "own,n-[1-2],absent")
    lab.program("real-suspend", "--foreground", "", status=2)
    sync_for(lab, 4)
    assert set(sky.machines) == theirs and lab.node("own", "Reason") == "mine"
    assert not any(flag.startswith("power") for flag in lab.state("own"))


def test_names_and_addresses_are_not_reused_too_soon(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), timeouts={"suspend": "6s"})
    sky.delete_seconds = 20
    lab.power_up("n-1")
    old = sky.machine_of("n-1")
    lab.update("n-1", "state=power_down")
    wait_for("the delete", lambda: old.state == "deleting")
    lab.machines.freed.append(old.address)
    lab.update("n-2", "state=power_up")
    wait_for("n-2 to have that address", lambda: lab.node("n-2", "NodeAddr") == old.address)
    assert lab.node("n-1", "NodeAddr") == "n-1" and "powering_down" in lab.state("n-1")
    jobs = start_jobs(lab, "n-1", "n-2")
    wait_for("the old machine to go", lambda: lab.sync() and old.ref not in sky.machines)
    finish_jobs(lab, jobs)
    check_at_rest(sky)


def test_two_passes_and_a_node_that_always_fails(lab, any_cloud):
    sky = start_by_hand(any_cloud(lab), nodeset={"max": 3})
    resume(lab, "n-1")
    stubborn = sky.machine_of("n-1").ref
    sky.inject("delete", sky.refusal("denied"), times=999,
               when=lambda request: stubborn in request.target + request.body.decode())
    suspend(lab, "n-1", status=1)
    lab.update("n-2", "state=drain", "reason=a=b 'c' \"d\" | e")
    sky.plant("n-3", our_tags(lab))
    listed, release = threading.Event(), threading.Event()
    sky.inject("list", after=lambda reply: listed.set() or release.wait() and reply)
    first = subprocess.Popen([lab.bin / "slurmsync"])
    listed.wait()
    asked = len(sky.requests)
    assert "another slurmsync" in lab.sync().stderr and len(sky.requests) == asked
    release.set()
    first.wait()
    wait_for("the orphan to go", lambda: lab.sync(status=None) and sky.nodes() == ["n-1"])
    assert lab.node("n-2", "Reason") == "a=b 'c' \"d\" | e"


def test_a_removed_node_set_retires_without_losing_a_job(lab, any_cloud):
    def generate():
        lab.write_cluster(clouds={"sky": sky.account()}, nodesets={
            "keep": nodeset(sky, idle="1s", offers=sky.offer(1))})
        return " ".join(json.loads(lab.generate("--json").stdout)["warnings"])

    sky, leaving = any_cloud(lab), any_cloud(lab)
    lab.start(clouds={"sky": sky.account(), "old": leaving.account()},
              nodesets={"keep": nodeset(sky, idle="1s", offers={"cloud": "sky", **sky.offer()}),
                        "drop": nodeset(leaving, max=5, offers={"cloud": "old", **sky.offer()})},
              partitions={"extra": {"nodesets": "drop"}})
    lab.power_up("drop-3")
    jobs = start_jobs(lab, "keep-1", "drop-1") + start_jobs(lab, "drop-2", partition="extra")
    leaving.stop(leaving.machine_of("drop-3").ref)
    lab.update("drop-4", "state=power_up")
    wait_for("a launch under way", lambda: "drop-4" in leaving.nodes())
    for _ in ("from the first files", "and from its own"):
        warnings = generate()
        assert all(name in warnings for name in ("drop-[1-5]", '"old"', '"extra"'))
    lab.stop_slurmctld()
    lab.start_slurmctld()
    assert lab.out("sinfo", "-h", "-p", "main", "-o", "%N") == "keep-[1-2]"
    lab.start_timer()
    wait_for("the idle ones to go", lambda: leaving.nodes() == ["drop-1", "drop-2"])
    finish_jobs(lab, jobs)
    for fake in (sky, leaving):
        sync_until_clean(fake)
    assert not generate() and "drop" not in (lab.etc / "cloud.conf").read_text()
    assert "retiring" not in (lab.etc / "config.yaml").read_text()
