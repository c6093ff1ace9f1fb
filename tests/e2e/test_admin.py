"""status, why, hold, pause and teardown."""
import os
import pty
import subprocess

import pytest
import yaml

from fakes import FAKES
from fakes.gce import Gce
from lab.cluster import ROOT, wait_for
from lab.scenes import (SMALL, boot_failure, finish_jobs, our_tags, resume, start_by_hand,
                        start_cloud, start_jobs, sync_for, sync_until_clean)


def why(lab, *what):
    text = lab.admin("why", *what).stdout
    assert max(map(len, text.splitlines())) <= 100 and "\033" not in text, text
    said = lab.admin_json("why", *what)
    return said.get("cause", ""), said.get("fix", "")


def test_why_names_each_refusal(lab):
    sky = Gce(lab)
    start_by_hand(sky, nodeset={"max": 4, "offers": [sky.offer(0), sky.offer(1)]})
    assert why(lab, "n-1") == ("", "")
    sky.capacity = dict.fromkeys(sky.PLACES, 0)
    for node, kind, words, fix in (("n-1", None, "no capacity", "add zones"),
                                   ("n-2", "quota", "over quota", "raise the quota"),
                                   ("n-3", "denied", "denied", "slurmburst policy")):
        fault = sky.inject("create", kind and sky.refusal(kind), times=9)
        resume(lab, node, status=1)
        fault.times = 0
        assert why(lab, node)[0].startswith(words) and fix in why(lab, node)[1]
        assert len(lab.admin_json("status")["nodesets"][0]["resting"]) == 2
        assert "europe-west4-b is in backoff until" in lab.admin("status").stdout
        lab.admin("release", "n")
    assert [event["text"][:46] for event in lab.admin_json("why", "n-1")["events"]] == [
        "powered up with no job",
        *(f"no capacity at sky g1-small {zone}: ZO" for zone in sky.PLACES)]
    assert "none of our nodes" in lab.admin("why", "m-1", status=2).stderr


def test_why_names_a_preemption(lab):
    sky = Gce(lab)
    # No pass runs during the boot, and that must not count as a gap in the passes.
    start_cloud(sky, nodeset={"offers": [{**sky.offer(), "market": "spot"}]},
                sync={"interval": "1m"})
    job, = start_jobs(lab, "n-1")
    lab.sync()
    assert lab.admin_json("status", "--nodes")["nodes"][0]["state"] == "busy"
    sky.preempt(sky.machine_of("n-1").ref)
    assert lab.admin_json("why", "n-1")["next"][0].startswith("fail-node (preempted")
    lab.sync()
    assert "preempted" in why(lab, "n-1")[0] and "preempted" in why(lab, "--job", job)[0]
    assert lab.admin_json("why", "n-1")["events"][0]["text"] == f"wanted by job {job}"


def test_f3_one_command_ends_a_breakers_pause(lab):
    hook = lab.machines.install("hook", "exit 3")
    start_cloud(Gce(lab), hooks=[hook], nodeset={"max_failed_boots": 1})
    boot_failure(lab)
    lab.wait_state("n-2", "drain")
    said = wait_for("its console", lambda: (said := lab.admin_json("why", "n-1")).get("console")
                    and said)
    assert said["stages"][-1] == "run_hook" and "exited with 3" in said["cause"]
    assert "slurmburst release n" in said["notes"][0]
    assert 'slurmburst_breaker_open{nodeset="n"} 1' in lab.admin("metrics").stdout
    lab.machines.install("hook", "")
    lab.admin("release", "n")
    lab.wait_jobs(lab.submit("true", "-w", "n-2"))


def test_f20_a_held_machine_outlasts_the_idle_timer(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), timeouts={"idle": "3s"})
    assert "no instance to keep" in lab.admin("hold", "n-1", status=1).stderr
    jobs = start_jobs(lab, "n-1", "n-2")
    lab.admin("hold", "n-1", "--for", "2h")
    lab.admin("hold", "n-2", "--for", "3s")
    finish_jobs(lab, jobs)
    lab.start_timer()
    lab.wait_state("n-1", "powered_down")
    lab.command("scontrol", "reconfigure")
    job = lab.submit("true", "-w", "n-1")
    wait_for("the short hold to end", lambda: sky.nodes() == ["n-1"] and lab.is_off("n-2"))
    sync_for(lab, 3)
    assert sky.nodes() == ["n-1"] and lab.job(job) == "PENDING"
    assert lab.admin_json("status")["nodesets"][0]["held"] == 1
    assert why(lab, "n-1")[0].startswith("held until")
    assert why(lab, "n-1")[1] == 'run "slurmburst release" on the node'
    first = sky.machine_of("n-1").ref
    lab.admin("release", "n-1")
    lab.wait_jobs(job)
    assert first not in sky.machines and lab.admin_json("cost")["sum"]["hours"] > 0


def test_a_pause_finishes_launches_and_deletes_nothing(lab, any_cloud):
    sky = start_cloud(any_cloud(lab), timeouts={"idle": "2s"})
    first = lab.submit("true", "-w", "n-1")
    wait_for("its request", lambda: sky.calls("create"))
    lab.admin("pause")
    second = lab.submit("true", "-w", "n-2")
    lab.wait_jobs(first)
    lab.wait_state("n-1", "powered_down")
    sync_for(lab, 3)
    assert sky.nodes() == ["n-1"] and lab.job(second) == "PENDING"
    assert lab.job(second, "RestartCnt") == "0" and "drain" in lab.state("n-1")
    assert "slurmburst unpause" in why(lab, "--job", second)[1] == why(lab, "n-2")[1]
    assert why(lab, second)[1] == why(lab, "--job", second)[1]
    lab.admin("unpause")
    lab.wait_jobs(second)
    sync_until_clean(sky)
    wait_for("both to return", lambda: lab.sync() and lab.is_off("n-1") and lab.is_off("n-2"))


@pytest.mark.parametrize("kind", FAKES)
def test_f8_f12_teardown_leaves_nothing_of_ours_and_all_of_others(lab, kind):
    sky = FAKES[kind](lab)
    nodes = {"shape": SMALL, "offers": [sky.offer_for_groups()]}
    site = "NodeName=old NodeAddr=127.0.0.9", "PartitionName=old Nodes=old"
    lab.start(*site, clouds={"sky": sky.account()}, nodesets={
        "n": {**nodes, "max": 4, "min": 1, "placement": "none" if kind == "azure" else "compact"},
        "warm": {**nodes, "max": 1, "on_suspend": "stop"}})
    lab.update("old", "state=drain", "reason=mine")
    lab.wait_jobs(lab.submit("true", "-w", "n-[2-3]"), lab.submit("true", "-w", "warm-1"))
    lab.sync()
    lab.update("warm-1", "state=power_down")
    wait_for("it to stop", lambda: sky.machine_of("warm-1").state == "stopped")
    jobs = start_jobs(lab, "n-1")
    lab.admin("hold", "n-2")
    ours = our_tags(lab)
    theirs = {sky.plant("n-1", {}).ref,
              sky.plant("n-2", {**ours,
                                "slurmburst-cluster": ours["slurmburst-cluster"] + "-2"}).ref}
    sky.plant("gone-1", ours)
    said = lab.admin_json("teardown", "--dry-run")
    assert len(said["machines"]) == 5 and said["busy"] == "n-1"
    assert "give --yes" in lab.program("slurmburst", "teardown", status=2, input="").stderr
    assert not sky.calls("delete")

    sky.create_seconds = 5
    lab.update("n-4", "state=power_up")
    wait_for("a launch under way", lambda: "n-4" in sky.nodes())
    process = subprocess.Popen([lab.bin / "slurmburst", "teardown", "--yes"], text=True,
                               stdout=subprocess.PIPE)
    wait_for("all but the busy one to go", lambda: len(sky.machines) == 3)
    finish_jobs(lab, jobs)
    assert "A fresh listing shows no instance" in process.communicate(timeout=120)[0]
    sync_for(lab, 2)
    assert set(sky.machines) == theirs and not sky.groups and not process.returncode
    assert "Reason=mine" in lab.out("scontrol", "show", "node", "old")


def test_a_teardown_waits_for_a_job_whose_machine_is_booting(lab):
    hook = lab.machines.install("hook", f"until [ -e {lab.work}/go ]; do sleep 0.2; done")
    sky = start_cloud(Gce(lab), hooks=[hook])
    job = lab.submit("true", "-w", "n-1", "--no-requeue")
    lab.update("n-2", "state=power_up")
    wait_for("both to boot", lambda: sky.machines
             and lab.ledger("SELECT sum(announced) FROM launch") == [(2,)])
    assert lab.admin_json("teardown", "--dry-run")["busy"] == "n-1"
    process = subprocess.Popen([lab.bin / "slurmburst", "teardown", "--yes"])
    wait_for("the one with no job to go", lambda: sky.nodes() == ["n-1"])
    (lab.work / "go").touch()
    lab.wait_jobs(job)
    assert process.wait(120) == 0 and not sky.machines


def test_a_forced_teardown_asks_on_a_terminal(lab):
    sky = start_cloud(Gce(lab))
    job, = start_jobs(lab, "n-1")
    for answer, status in (("no", 1), ("lab", 0)):
        ours, theirs = pty.openpty()
        os.write(ours, answer.encode() + b"\n")
        assert subprocess.run([lab.bin / "slurmburst", "teardown", "--force"], stdin=theirs,
                              stdout=theirs, env={**os.environ, "TERM": "xterm",
                                                  "NO_COLOR": "1" * status}).returncode == status
        assert (b"\033[" in os.read(ours, 9999)) != status and sky.nodes() == ["n-1"] * status
    assert lab.job(job) in ("PENDING", "COMPLETING")


DEBIAN_12 = 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nVERSION_CODENAME=bookworm\nID=debian\n'
ALMA_9 = 'ID="almalinux"\nVERSION_ID="9.4"\nPLATFORM_ID="platform:el9"\n'


@pytest.mark.parametrize("system, slurm, image, words", [
    (DEBIAN_12, "22.05.8", "debian-12", "no image to build"),
    ("ID=debian\nVERSION_CODENAME=trixie\n", "24.11.5", "debian-13", "no image to build"),
    ("ID=ubuntu\nVERSION_CODENAME=noble\n", "23.11.4", "ubuntu-24.04", "no image to build"),
    (ALMA_9, "22.05.9", "rocky-9", "no image to build"),
    (ALMA_9, "24.11.1", "debian-13", "another distribution"),
    (ALMA_9, "", "rocky-9", "is a guess"),
    ("", "", "debian-12", "is a guess"),
    (DEBIAN_12, "25.05.2", None, "No stock image packages this host's Slurm 25.05")],
    ids=lambda value: str(value)[:14])
def test_init_chooses_the_image_that_fits_the_controller(lab, system, slurm, image, words):
    lab.write_site()
    (lab.dir / "os-release").write_text(system)
    lab.command("mount", "--bind", lab.dir / "os-release", "/etc/os-release")
    if slurm:
        lab.machines.install("sinfo", f"echo slurm {slurm}")
    for kind in ("gce", "ec2", "azure"):
        said = lab.program("slurmburst", "init", "--cloud", kind, kind,
                           env={**lab.env, "PATH": str(lab.machines.image_bin)}).stdout
        assert words in " ".join(said.split())
        lab.admin("check", kind)
        config = yaml.safe_load((lab.work / kind).read_text())
        cloud, = config["clouds"].values()
        chosen = {**cloud, **config["nodesets"]["cpu"]["offers"][0]}["image"]
        assert config["key"] == {"delivery": "push"}
        if image:
            assert (chosen, config["install"]) == (image, "distribution")
        else:
            assert "install" not in config and chosen.startswith(("projects/", "ami-", "/sub"))


def test_init_completion_and_a_mistyped_verb(lab):
    lab.write_site()
    for kind in ("gce", "ec2", "azure", "openstack", "kubernetes", "local"):
        lab.admin("init", "--cloud", kind, kind)
        assert lab.admin("check", kind).stdout.startswith("cluster lab, controller ctl")
    assert "address: 10.77.0.1" in (lab.work / "gce").read_text()
    assert "exists already" in lab.admin("init", "--cloud", "gce", "gce", status=2).stderr
    assert 'did you mean "doctor"' in lab.admin("docter", status=2).stderr
    for words, choices in (("t", "try teardown"), ("teardown --f", "--force")):
        assert lab.out("bash", "-c", f". {ROOT}/admin/completion.bash; COMP_WORDS=(s {words}); "
                       f"COMP_CWORD={len(words.split())}; _slurmburst {lab.bin}/slurmburst '' ''; "
                       'echo "${COMPREPLY[@]}"') == choices
