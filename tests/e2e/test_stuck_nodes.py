"""Ways in which comparable tools have left nodes, jobs or the controller stuck."""
import os
import re
import threading
import time

import pytest

from fakes.gce import Gce
from lab.cluster import wait_for
from lab.scenes import (SMALL, check_at_rest, resume, start_by_hand, start_cloud, suspend, sync_for,
                        wrap_slurm)


def test_nodes_return_after_passing_faults(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), "SlurmdTimeout=10", nodeset={"max": 3}, paths=wrap_slurm(lab),
                      sync={"cooldown": "1s"}, timeouts={"resume": "12s"})
    lab.power_up("n-3")
    lab.sync()
    lab.machines.halt(*lab.machines.running)
    sky.boots = False
    sky.inject("create", sky.refusal("quota"))
    (lab.dir / "hook").write_text('[ "$1" != update ] || exit 1')
    lab.update("n-1", "state=power_up")
    wait_for("the failed update", lambda: "cannot set state=down on n-1" in lab.log())
    (lab.dir / "hook").unlink()
    lab.sync(status=1)
    assert "over quota" in lab.node("n-1", "Reason")
    lab.update("n-2", "state=power_up")
    lab.wait_state("n-2", "down")
    lab.wait_state("n-3", "down")
    sky.boots = True
    lab.start_timer()
    lab.wait_job(lab.submit("true", "-N3"), "COMPLETED")
    check_at_rest(sky)


def test_a_node_that_may_time_out_has_an_address_again(lab, any_cloud):
    sky = start_by_hand(any_cloud(lab))
    sky.boots = False
    resume(lab, "n-1")
    lab.sync()
    address = lab.node("n-1", "NodeAddr")
    assert address != "n-1"
    lab.update("n-1", "nodeaddr=n-1")
    lab.ledger("UPDATE power_up SET deadline_ms = started_ms")
    lab.sync()
    assert lab.node("n-1", "NodeAddr") == address


def test_a_slow_launch_does_not_hold_the_controller_up(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), "MessageTimeout=5")
    sky.create_seconds, release = 3600, threading.Event()
    sky.inject("create", after=lambda reply: release.wait() and reply)
    job = lab.submit("true")
    wait_for("the create", sky.nodes)
    lab.command("scontrol", "reconfigure")
    lab.command("sinfo")
    lab.stop_slurmctld()
    lab.start_slurmctld()
    assert lab.pids("resume")
    sky.create_seconds = 0.3
    sky.start(sky.machine_of("n-1").ref)
    release.set()
    lab.start_timer()
    lab.wait_job(job, "COMPLETED")
    assert len(sky.calls("create")) == 1
    check_at_rest(sky)


@pytest.mark.usually_on("ec2")
def test_one_node_more_than_a_batch(lab, any_cloud):
    count = any_cloud.BATCH_LIMIT + 1
    sky = start_by_hand(any_cloud(lab), nodeset={"max": count}, timeouts={"resume": "20m"},
                        sync={"listing_lag": "60s"})
    sky.page_size = 250
    throttled = sky.refusal("throttled")
    throttled.headers["Retry-After"] = "2"
    sky.inject("create", throttled)
    resume(lab, f"n-[1-{count}]")
    first, again = (call for call in sky.calls("create")
                    if (call.path, call.body) == (sky.calls("create")[0].path,
                                                  sky.calls("create")[0].body))
    assert again.at - first.at >= 2
    assert len(set(sky.nodes())) == len(sky.machines) == count
    sky.requests.clear()
    lab.sync()
    consoles = len(sky.calls("console")) + len(sky.calls("blob"))  # of machines slow to boot
    assert len(sky.requests) - consoles <= 4 * (count // sky.page_size + 1) and consoles <= 20
    suspend(lab, f"n-[1-{count}]")
    wait_for("the machines to go", lambda: not sky.machines)


@pytest.mark.parametrize("shape", [{"memory": "2000GiB"}, {"cpus": 500}], ids=["memory", "cpus"])
def test_a_machine_that_is_too_small(lab, any_cloud, shape):
    sky = any_cloud(lab)
    sky.inject("shape", sky.refusal("denied"))  # or generate would refuse the offer
    start_cloud(sky, nodeset={"shape": {**SMALL, **shape}, "max": 3, "max_failed_boots": 2})
    lab.start_timer()
    for node in ("n-1", "n-2"):
        lab.update(node, "state=power_up")
        wait_for("the reason", lambda: "smaller" in lab.node(node, "Reason"))
    wait_for("the breaker", lambda: "failed boots: 2 in a row" in lab.node("n-3", "Reason"))
    wait_for("the machines to go", lambda: not sky.nodes())
    reported = re.search(r"RealMemory=(\d+)", lab.out("slurmd", "-C"))[1] if "memory" in shape \
        else str(os.cpu_count())
    figures = re.findall(r"\d+", lab.node("n-1", "Reason"))
    assert reported in figures and ("2048000" if "memory" in shape else "500") in figures


def test_an_administrators_drain_stays(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), timeouts={"idle": "6s"}, sync={"cooldown": "1s"})
    lab.power_up("n-[1-2]")
    lab.update("n-1", "state=drain", "reason=bad DIMM")
    lab.update("n-2", "state=down", "reason=bad fan")
    sky.vanish(sky.machine_of("n-1").ref)
    lab.start_timer()
    for node in ("n-1", "n-2"):
        lab.wait_state(node, "powered_down")
    lab.command("scontrol", "reconfigure")
    lab.stop_timer()
    sync_for(lab, 3)
    assert "drain" in lab.state("n-1") and "down" in lab.state("n-2")
    assert [lab.node(node, "Reason") for node in ("n-1", "n-2")] == ["bad DIMM", "bad fan"]
    assert lab.ledger("SELECT count(*) FROM launch") == [(2,)]
    check_at_rest(sky)


@pytest.mark.parametrize("step", ["reconfigure", "restart"])
def test_a_resumed_node_that_is_off_still_gets_jobs_once_slurm_reads_its_files(lab, step):
    start_cloud(Gce(lab))
    lab.update("n-1", "state=down", "reason=bad fan")
    lab.update("n-2", "state=drain", "reason=bad DIMM")
    lab.update("n-[1-2]", "state=resume")
    lab.sync()
    synced = time.time()
    wait_for("a later second", lambda: time.time() > synced + 1)
    if step == "reconfigure":
        lab.command("scontrol", "reconfigure")
        if lab.slurm_version() < 2311:  # It leaves no trace, so ten minutes must pass.
            lab.ledger("UPDATE meta SET value = value - 600000 WHERE key = 'returned_ms'")
    else:
        lab.stop_slurmctld()
        lab.start_slurmctld()
    wait_for("a good pass", lambda: not lab.sync(status=None).returncode)
    updates = lab.log().count("return-to-service")
    lab.sync()
    assert lab.log().count("return-to-service") == updates
    lab.start_timer()
    lab.wait_jobs(lab.submit("true", "-N2"))


def test_each_name_works_or_is_refused_with_its_rule(lab, any_cloud):
    sky, accepted = any_cloud(lab), []
    for name in ("a-b-1", "a_b", "Big1", "9lives", "a.b", "a-", *("x" * n for n in (54, 55, 63))):
        path = lab.write_cluster(clouds={"sky": sky.account()},
                                 nodesets={"n": {"nodes": name, "offers": sky.offer()}})
        result = lab.program("slurmburst", "check", path, status=None)
        assert not result.returncode or " it must be " in result.stderr
        accepted += [] if result.returncode else [name]
    assert {"a-b-1", "x" * 54} <= set(accepted) and "a_b" not in accepted
    start_cloud(sky, nodeset={"max": None, "nodes": ",".join(accepted)})
    assert sorted(lab.out("srun", f"-N{len(accepted)}", "hostname").split()) == sorted(accepted)
    for name in accepted:
        machine = sky.machine_of(name)
        assert lab.node(name, "NodeAddr") == machine.address
        named = f"InstanceId={machine.ref} InstanceType={sky.offer()['machine']}"
        if lab.slurm_version() >= 2311:
            wait_for("its instance", lambda: named in lab.out("scontrol", "show", "node", name))


def test_a_node_whose_machine_restarted_by_itself_returns(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), sync={"cooldown": "1s"})
    lab.power_up("n-1")
    lab.sync()
    # Slurm counts in whole seconds, and notices only a boot that is later than the last answer.
    answered = time.time()
    wait_for("a later second", lambda: time.time() > answered + 2)
    sky.start(sky.machine_of("n-1").ref)
    wait_for("Slurm to notice", lambda: "unexpectedly rebooted" in lab.node("n-1", "Reason"))
    lab.start_timer()
    lab.wait_jobs(lab.submit("true", "-w", "n-1"))
