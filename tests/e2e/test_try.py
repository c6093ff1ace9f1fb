"""try, at a site that has accounting or scripts of its own."""
import pytest

from fakes.gce import Gce
from lab.accounting import needs_accounting, sacctmgr, start_accounting
from lab.cluster import wait_for
from lab.scenes import start_cloud, wrap_slurm


@needs_accounting
def test_try_where_accounting_is_enforced(lab):
    site = start_accounting(lab)
    sacctmgr(lab, "add", "qos", "burst")
    for account in ("home", "cloud"):
        sacctmgr(lab, "add", "account", account)
        sacctmgr(lab, "add", "user", "daemon", f"account={account}", "qos=normal,burst")
    sky = start_cloud(Gce(lab), *site, "EnforcePartLimits=ALL", partitions={
        "main": {"nodesets": ["n"], "slurm": {"AllowAccounts": "cloud"}}})
    for options, words in (
            ((), "job of SlurmUser in partition main: srun exited with 1: allocation failure"),
            (("--user", "bin"), "Invalid account"),
            (("--user", "daemon"), "Invalid account"),
            (("--user", "daemon", "--account", "cloud", "--qos", "gold"), "Invalid qos")):
        said = lab.admin("try", "n", *options, status=1).stderr
        assert words in said and "give a --user, --account or --qos" in said
    assert "has no user nemo" in lab.admin("try", "n", "--user", "nemo", status=2).stderr
    assert "with sudo" in lab.program("slurmburst", "try", "n", "--user", "daemon", status=2,
                                      user=lab.user).stderr
    assert not sky.calls("create") and lab.state("n-2") == {"idle", "powered_down"}

    said = lab.admin("try", "n", "--user", "daemon", "--account", "cloud", "--qos", "burst",
                     "--command", "id -Gn").stdout
    assert "id -Gn printed: daemon\n" in said and not sky.nodes()
    assert wait_for("the job's record", lambda: lab.out(
        "sacct", "-anXP", "-o", "User,Account,QOS,NodeList")) == "daemon|cloud|burst|n-2"
    assert {path.owner() for path in lab.state_dir.rglob("*")} == {lab.user}


@pytest.mark.parametrize("setting, more", [
    ("Prolog", ""), ("Prolog", "PrologFlags=Alloc"), ("TaskProlog", ""), ("Epilog", "")])
def test_try_names_a_site_script_that_the_image_lacks(lab, setting, more):
    script = lab.machines.image_bin / "site-script"
    sky = start_cloud(Gce(lab), f"{setting}={script}", more)
    said = lab.admin_json("try", "n", status=1)
    assert f"n-2 lacks the site's {setting} ({script})" in said["cause"]
    assert "hooks, mounts or the image" in said["fix"] and said["cleaned_up"] and not sky.nodes()
    wait_for("the node to be usable again",
             lambda: lab.sync() and lab.state("n-2") == {"idle", "powered_down"})
    lab.machines.install(script.name, "")
    assert lab.admin_json("try", "n")["passed"]


def test_try_names_a_prolog_whose_failure_slurm_hears_of_after_the_jobs_end(lab):
    paths = wrap_slurm(lab)
    lab.command("install", "/dev/stdin", f"{paths['slurm_bin']}/srun", input=(
        '#!/bin/sh\nPATH=/usr/bin:/bin\n[ "$1" != --test-only ] || exit 0\n'
        "setsid -f sh -c 'sleep 2; scontrol update nodename=n-2 state=drain reason=Prolog\\ error' "
        ">/dev/null 2>&1\nexit 1\n"))
    start_cloud(Gce(lab), "Prolog=/bin/false", paths=paths)
    assert "n-2 lacks the site's Prolog" in lab.admin_json("try", "n", status=1)["cause"]


def test_try_names_nat(lab):
    """The instance's traffic to the controller leaves from a second address."""
    hook = lab.machines.install("nat", "ip address add 10.77.200.1/16 dev eth0\n"
                                       "ip route add 10.77.0.1 dev eth0 src 10.77.200.1")
    start_cloud(Gce(lab), hooks=[hook])
    said = lab.admin("try", "n").stdout
    assert "registered from 10.77.200.1, and its instance has 10.77.1.2, so there is NAT" in said
