"""The ledger, the disk, the configuration or the controller is not what it was."""
import os
import shutil

import pytest

from fakes.gce import Gce
from lab.cluster import wait_for
from lab.scenes import (check_at_rest, finish_jobs, resume, start_by_hand, start_cloud, start_jobs,
                        sync_for, sync_until_clean, unwant)


def overwrite(path, offset):
    with open(path, "r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xa5" * (path.stat().st_size - offset))


@pytest.mark.parametrize("damage", [os.unlink, lambda path: overwrite(path, 0),
                                    lambda path: overwrite(path, 8192)],
                         ids=["missing", "unrecognisable", "corrupt-inside"])
def test_a_damaged_ledger_costs_no_job(lab, any_cloud, damage):
    sky = start_cloud(any_cloud(lab))
    jobs = start_jobs(lab, "n-1")
    damage(lab.state_dir / "ledger.db")
    wait_for("the adoption", lambda: "n-1: adopt" in lab.sync(status=None).stderr)
    jobs += start_jobs(lab, "n-2")
    sync_for(lab, 3)
    finish_jobs(lab, jobs)
    lab.update("n-[1-2]", "state=power_down")
    wait_for("suspend to delete the adopted machine too", lambda: not sky.nodes())


def test_a_ledger_from_an_hour_ago_costs_no_job(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), nodeset={"max": 3}, sync={"listing_lag": "4s"})
    lab.power_up("n-[1-2]")
    sync_for(lab, 4)
    shutil.copyfile(lab.state_dir / "ledger.db", lab.dir / "old.db")
    lab.update("n-[1-2]", "state=power_down")
    sync_until_clean(sky)
    jobs = start_jobs(lab, "n-1", "n-3")
    shutil.copyfile(lab.dir / "old.db", lab.state_dir / "ledger.db")
    for change in ("meta SET value = value - 3600000 WHERE key LIKE '%_ms'",
                   "batch SET created_ms = created_ms - 3600000"):
        lab.ledger(f"UPDATE {change}")
    # The ledger's machine for n-1 is gone, and the real one is so new that it is not yet listed.
    sky.hidden.append(sky.machine_of("n-1").ref)
    sky.inject("list", after=lambda reply: sky.later(2, sky.hidden.clear) or reply)
    assert "n-1: wait" in lab.sync().stderr
    sync_for(lab, 3)
    finish_jobs(lab, jobs)
    check_at_rest(sky)
    assert lab.ledger("SELECT node FROM launch WHERE state < 5 ORDER BY 1") == [("n-1",), ("n-3",)]


def test_a_copy_on_another_controller_reaps_nothing(lab, any_cloud):
    sky = start_by_hand(any_cloud(lab))
    resume(lab, "n-1")
    unwant(lab, "n-1")
    lab.stop_slurmctld()
    conf = lab.etc / "slurm.conf"
    conf.write_text(conf.read_text().replace("SlurmctldHost=ctl", "SlurmctldHost=test"))
    lab.command("hostname", "test")
    lab.start_slurmctld()
    assert "the live one is lab-test-" in lab.sync(status=2).stderr
    lab.program("real-suspend", "--foreground", "n-1", status=2)
    # Generating there makes it an owner, but of nothing that the first controller launched.
    (lab.state_dir / "ledger.db").unlink()
    lab.generate()
    sync_for(lab, 3, status=1)
    assert not sky.calls("delete")


def test_a_backup_controller_is_idle_until_it_is_in_charge(lab):
    def lists_as(host):
        before = len(gce.calls("list"))
        lab.command("unshare", "--uts", "sh", "-c", f"hostname {host}; {lab.bin}/slurmsync")
        return len(gce.calls("list")) > before

    address = lab.machines.new_address()
    gce = start_cloud(Gce(lab), f"SlurmctldHost=backup({address})", "SlurmctldTimeout=10")
    lab.machines.boot("backup", "backup", address, [
        f"#!/bin/sh\nmkdir /run/munge; munged --force\nexec slurmctld -D -f {lab.etc}/slurm.conf"])
    wait_for("the backup", lambda: lab.command("scontrol", "ping", status=None).stdout.count("UP")
             == 2)
    assert (lists_as("ctl"), lists_as("backup")) == (True, False)
    lab.stop_slurmctld()
    wait_for("the takeover", lambda: lab.command("sinfo", status=None).returncode == 0)
    assert (lists_as("ctl"), lists_as("backup")) == (False, True)


@pytest.mark.parametrize("trouble, words", [("full", "disk is full"), ("read-only", "Read-only")])
def test_a_disk_that_takes_no_writes(lab, any_cloud, trouble, words):
    lab.state_dir.mkdir()
    lab.command("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "none", lab.state_dir)
    sky = start_cloud(any_cloud(lab), nodeset={"max": 3}, sync={"cooldown": "1s"})
    lab.power_up("n-2")
    jobs = start_jobs(lab, "n-1")
    if trouble == "full":
        lab.command("dd", "if=/dev/zero", f"of={lab.state_dir}/filler", status=1)
    else:
        lab.command("mount", "-o", "remount,ro", lab.state_dir)
    lab.update("n-3", "state=power_up")
    wait_for("the reason", lambda: words in lab.node("n-3", "Reason"))
    lab.update("n-2", "state=power_down")
    wait_for("n-2 to go all the same", lambda: sky.nodes() == ["n-1"])
    assert "cannot write the ledger" in lab.sync(status=1).stderr
    lab.wait_quiet()
    lab.command("mount", "-o", "remount,rw,size=2m", lab.state_dir)
    lab.start_timer()
    finish_jobs(lab, jobs + start_jobs(lab, "n-2", "n-3"))
    check_at_rest(sky)


def test_a_broken_configuration_changes_nothing(lab, any_cloud):
    sky = start_cloud(any_cloud(lab))
    jobs = start_jobs(lab, "n-1")
    path, before = lab.etc / "config.yaml", (len(sky.requests), lab.ledger("SELECT * FROM launch"))
    whole = path.read_text()
    for text in ("", "[", whole[:len(whole) // 2], whole.replace("version: 1", "version: 2")):
        path.write_text(text)
        assert "config.yaml:" in lab.sync(status=2).stderr
        lab.program("suspend", "--foreground", "n-1", status=2)
    assert (len(sky.requests), lab.ledger("SELECT * FROM launch")) == before
    finish_jobs(lab, jobs)
