"""A backup controller takes over, a staging copy starts, and a controller moves."""
import shutil
import threading
import time

import yaml
from pytest import approx

from fakes.gce import Gce
from lab.backup import BACKUP, OTHER_ADDRESS, add_host, on_spare, start_spare
from lab.cluster import wait_for
from lab.machines import CONTROLLER_ADDRESS
from lab.scenes import (finish_jobs, push_settings, start_cloud, start_jobs, sync_for,
                        sync_until_clean)
from lab.sshd import needs_ssh


def test_jobs_orders_and_cost_outlast_a_takeover_and_the_way_back(lab):
    def admin_on_spare(*arguments):
        return lab.command(*on_spare(lab, " ".join([f"{lab.bin}/slurmburst", *arguments]))).stdout

    def sync_on_spare():
        return lab.command(*on_spare(lab, f"{lab.bin}/slurmsync"), status=None)

    def watch():
        """Notes when each instance is first and last seen in the cloud."""
        while True:
            for node in sky.nodes():
                lives.setdefault(node, [time.time(), 0])[1] = time.time()
            time.sleep(0.05)

    add_host(lab, "spare")
    sky, lives = Gce(lab), {}
    threading.Thread(target=watch, daemon=True).start()
    start_cloud(sky, *BACKUP, paths={"state": None},
                nodeset={"max": 3, "offers": [{**sky.offer(), "price": 3600}]})
    lab.state_dir = lab.dir / "slurm/state/slurmburst"
    start_spare(lab)
    standby = lab.command(*on_spare(lab, f"{lab.bin}/slurmburst why n-1"), status=1)
    assert "ctl is the controller in charge" in standby.stderr
    jobs = start_jobs(lab, "n-1")
    lab.power_up("n-3")
    lab.sync()
    lab.admin("hold", "n-3")

    lab.stop_slurmctld()
    wait_for("the takeover", lambda: not lab.command("sinfo", status=None).returncode)
    jobs += start_jobs(lab, "n-2")
    assert "held" in admin_on_spare("why", "n-3")
    admin_on_spare("release", "n-3")
    lab.update("n-3", "state=power_down")
    wait_for("n-3 to go", lambda: sync_on_spare() and not lab.ledger(
        "SELECT 1 FROM launch WHERE node = 'n-3' AND state < 5"))
    admin_on_spare("pause")

    lab.start_slurmctld()
    wait_for("the way back", lambda: not lab.command("sinfo", status=None).returncode)
    assert "paused" in lab.admin("status").stdout
    lab.admin("unpause")
    finish_jobs(lab, jobs)
    lab.update("n-[1-2]", "state=power_down")
    sync_until_clean(sky)
    # At this price, the cost is the instances' lives in seconds.
    lived = sum(last - first for first, last in lives.values())
    print(f"The instances lived {lived:.1f} s.", lab.admin("cost").stdout)
    assert lab.admin_json("cost")["sum"]["total"] == approx(lived, abs=3 * len(lives))


@needs_ssh
def test_a_backup_that_has_taken_over_pushes_the_key(lab):
    add_host(lab, "spare")
    sky = start_cloud(Gce(lab), *BACKUP, key=push_settings(lab))
    start_spare(lab)
    lab.stop_slurmctld()
    # The two controllers share a network here, so this gives the backup its own source address.
    lab.command("ip", "route", "replace", "10.77.0.0/16", "dev", "br0", "src", OTHER_ADDRESS)
    wait_for("the takeover", lambda: not lab.command("sinfo", status=None).returncode)
    lab.wait_jobs(lab.submit("true", "-w", "n-1"))
    assert f"'{CONTROLLER_ADDRESS},{OTHER_ADDRESS}'" in sky.machine_of("n-1").startup


def test_with_a_backup_the_state_must_be_where_both_controllers_see_it(lab):
    sky = Gce(lab)
    lab.state_dir.mkdir()
    lab.command("mount", "-t", "tmpfs", "none", lab.state_dir)
    lab.write_cluster(clouds={"sky": sky.account()},
                      nodesets={"n": {"max": 1, "offers": [sky.offer()]}})
    lab.write_site(*BACKUP)
    assert "a takeover would lose the ledger" in lab.generate(status=2).stderr


def restart_at_another_address(lab):
    """The same files and the same host name."""
    lab.stop_slurmctld()
    add_host(lab, "other")
    for path in (lab.etc / "slurm.conf", lab.dir / "cluster.yaml"):
        path.write_text(path.read_text().replace(CONTROLLER_ADDRESS, OTHER_ADDRESS))


def test_a_staging_copy_deletes_nothing(lab):
    sky = start_cloud(Gce(lab), id="production")
    lab.power_up("n-[1-2]")
    lab.wait_quiet()
    restart_at_another_address(lab)
    shutil.rmtree(lab.dir / "slurm/state")
    lab.start_slurmctld()
    assert f"the live one is {OTHER_ADDRESS}" in lab.sync(status=2).stderr
    lab.admin("teardown", "--force", "--yes", status=None)
    assert "--owner" in lab.generate(status=2).stderr

    shutil.rmtree(lab.state_dir)
    lab.generate()
    sync_for(lab, 5, status=1)
    assert "delete the" not in lab.admin("doctor", status=1).stdout
    assert sky.nodes() == ["n-1", "n-2"] and not sky.calls("delete")


def test_a_controller_that_has_moved_keeps_its_instances(lab):
    sky = start_cloud(Gce(lab))
    lab.power_up("n-1")
    lab.wait_quiet()
    restart_at_another_address(lab)
    lab.generate("--owner", yaml.safe_load((lab.etc / "config.yaml").read_text())["owner"])
    lab.start_slurmctld()
    lab.sync()
    assert sky.nodes() == ["n-1"]
    lab.update("n-1", "state=power_down_force")
    sync_until_clean(sky)
