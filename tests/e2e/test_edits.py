"""cluster.yaml changes under running and waiting jobs, and the administrator does as told."""
import contextlib
import functools
import json
import os
import random
import re
import signal

import pytest

from fakes.gce import Gce
from lab.cluster import wait_for
from lab.scenes import SMALL, finish_jobs, start_cloud, start_jobs, sync_for, sync_until_clean

TWO_CPUS = {**SMALL, "cpus": 2}


@functools.cache
def account_of(sky):
    """The fake would give a new file of credentials each time."""
    return sky.account()


def offer(sky, place=0):
    return {**sky.offer(place), "machine": "e2-standard-2"}


def start_with_two_cpus(lab):
    sky = Gce(lab)
    return start_cloud(sky, nodeset={"shape": TWO_CPUS, "offers": [offer(sky)]})


def write(sky, nodesets=None, **changes):
    nodesets = nodesets or {"n": {}}
    sky.lab.write_cluster(
        clouds={"sky": account_of(sky)},
        nodesets={name: {"max": 2, "shape": SMALL, "offers": [offer(sky)], **keys}
                  for name, keys in nodesets.items()}, **changes)


def let_starts_arrive(lab):
    """A slurmctld that stops as a job starts has it requeued, which test_restarts.py shows. That
    must not be taken for the work of an edit. Reading slurm.conf opens the partitions again."""
    def have_arrived():
        prologs = lab.pids("prolog")
        for pid in prologs:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        running = lab.out("squeue", "-h", "-t", "running", "-o", "%i").split()
        return not prologs and all((lab.work / f"began-{job}").exists() for job in running)

    for partition in set(lab.out("sinfo", "-ho", "%R").split()):
        lab.command("scontrol", "update", f"partitionname={partition}", "state=down")
    wait_for("the starts to arrive", have_arrived)


def generate_and_follow(lab, has_stream=False):
    """Gives the warnings."""
    report = json.loads(lab.generate("--json").stdout)
    if has_stream and report["slurm_needs"] in ("restart", "reconfigure"):
        let_starts_arrive(lab)
    if report["slurm_needs"] == "restart":
        lab.stop_slurmctld()
        lab.start_slurmctld()
    elif report["slurm_needs"] == "reconfigure":
        lab.command("scontrol", "reconfigure")
    return " ".join(report["warnings"])


def keeps_old_definitions(lab):
    return re.search("retiring: .?true", (lab.etc / "config.yaml").read_text())


def finish_edit(lab):
    while keeps_old_definitions(lab):
        wait_for("status to say so", lambda: "can go on" in lab.admin("status").stdout)
        generate_and_follow(lab)


def cpus(lab):
    return [lab.node(name, "CPUs") for name in ("n-1", "n-2")]


def test_a_busy_node_keeps_its_cpus_until_it_is_powered_down(lab):
    sky = start_with_two_cpus(lab)
    jobs = start_jobs(lab, "n-1")
    write(sky, timeouts={"idle": "2s"})
    assert "n-1: powered up, so each keeps its old definition" in generate_and_follow(lab)
    lab.start_timer()
    assert cpus(lab) == ["2", "1"] and "n-1" in lab.admin("status").stdout
    lab.wait_jobs(lab.submit("true", "-w", "n-2"))
    finish_jobs(lab, jobs)
    finish_edit(lab)
    assert cpus(lab) == ["1", "1"]
    lab.wait_jobs(lab.submit("true", "-w", "n-1"))


def test_without_the_old_configuration_a_busy_nodes_cores_cannot_change(lab):
    sky, two_cores = Gce(lab), {**TWO_CPUS, "threads_per_core": 1}
    start_cloud(sky, nodeset={"shape": two_cores, "offers": [offer(sky)]})
    jobs = start_jobs(lab, "n-1")
    (lab.etc / "config.yaml").unlink()
    write(sky)
    assert "node n-1 has a job, which Slurm would requeue" in lab.generate(status=2).stderr
    write(sky, nodesets={"n": {"shape": two_cores}})
    generate_and_follow(lab)
    finish_jobs(lab, jobs)


def test_a_default_line_that_slurm_has_not_read_redefines_no_node(lab):
    sky = Gce(lab)
    write(sky, nodesets={"n": {"shape": TWO_CPUS}})
    lab.write_site()
    lab.generate("--offline")
    assert "Threads" not in (lab.etc / "cloud.conf").read_text()
    lab.start_slurmctld()
    jobs = start_jobs(lab, "n-1")
    lab.write_site("NodeName=DEFAULT ThreadsPerCore=2")
    assert "definition" not in lab.generate("--offline").stderr
    lab.stop_slurmctld()
    lab.start_slurmctld()
    finish_jobs(lab, jobs)


def test_no_job_starts_on_a_definition_that_is_about_to_go(lab):
    sky = start_with_two_cpus(lab)
    lab.start_timer()
    write(sky)
    lab.generate()
    job = lab.submit("true")
    sync_for(lab, 3, status=None)
    assert lab.job(job) == "PENDING" and not sky.calls("create")
    lab.stop_slurmctld()
    lab.start_slurmctld()
    lab.wait_jobs(job)


@pytest.mark.parametrize("loses_ledger", [False, True])
def test_a_cloud_with_instances_cannot_be_pointed_elsewhere(lab, loses_ledger):
    sky, other = start_cloud(Gce(lab)), Gce(lab)
    jobs = start_jobs(lab, "n-1")
    before = (lab.etc / "config.yaml").read_text()
    for path in lab.state_dir.glob("ledger.db*") if loses_ledger else []:
        path.unlink()
    write(other)
    assert "give the new account another name" in lab.generate(status=2).stderr
    assert (lab.etc / "config.yaml").read_text() == before

    lab.write_cluster(clouds={"new": other.account()}, timeouts={"idle": "2s"},
                      nodesets={"n": {"max": 2, "shape": SMALL, "offers": [other.offer()]}})
    assert 'cloud "sky" is still needed' in generate_and_follow(lab)
    lab.start_timer()
    jobs += start_jobs(lab, "n-2")
    assert (sky.nodes(), other.nodes()) == (["n-1"], ["n-2"])
    finish_jobs(lab, jobs)
    for fake in (sky, other):
        sync_until_clean(fake)


def test_a_renamed_partition_runs_the_jobs_that_it_has(lab):
    sky = Gce(lab)
    start_cloud(sky, nodeset={"max": 1, "offers": [offer(sky)]})
    jobs = start_jobs(lab, "n-1")
    waiting = lab.submit("true", "-p", "main")
    write(sky, nodesets={"n": {"max": 1}},
          partitions={"main": None, "burst": {"nodesets": ["n"], "default": True}})
    assert 'partition "main" is removed, but kept' in generate_and_follow(lab)
    lab.start_timer()
    finish_jobs(lab, jobs)
    lab.wait_jobs(waiting, lab.submit("true"))
    finish_edit(lab)
    assert {"main", "burst"} & set(lab.out("sinfo", "-ho", "%R").split()) == {"burst"}


def test_a_lower_max_spares_a_job_that_names_a_removed_node(lab):
    sky = start_cloud(Gce(lab), nodeset={"max": 4})
    waiting = lab.submit("true", "-w", "n-4", "--hold")
    write(sky, timeouts={"idle": "2s"})
    assert "n-4: removed, but kept in use" in generate_and_follow(lab)
    lab.start_timer()
    lab.command("scontrol", "release", waiting)
    lab.wait_jobs(waiting)
    finish_edit(lab)
    assert lab.out("sinfo", "-ho", "%N") == "n-[1-2]" and not sky.nodes()


def test_a_lower_max_spares_a_job_that_excludes_a_removed_node(lab):
    sky = start_cloud(Gce(lab))
    job = lab.submit("true", "--hold", "-x", "n-2")
    write(sky, nodesets={"n": {"max": 1}})
    generate_and_follow(lab)
    assert keeps_old_definitions(lab)
    lab.command("scontrol", "release", job)
    lab.wait_jobs(job)


def test_a_node_set_is_renamed_while_the_ledger_is_missing(lab):
    sky = start_cloud(Gce(lab))
    jobs = start_jobs(lab, "n-1")
    for path in lab.state_dir.glob("ledger.db*"):
        path.unlink()
    write(sky, nodesets={"m": {}})
    generate_and_follow(lab)
    sync_for(lab, 5, status=None)
    finish_jobs(lab, jobs)
    lab.start_timer()
    finish_edit(lab)
    assert lab.out("sinfo", "-ho", "%N") == "m-[1-2]" and not sky.nodes()


def test_a_dry_run_tells_what_an_edit_would_do_and_does_none_of_it(lab):
    def everything():
        return ({path: path.read_bytes() for path in lab.etc.iterdir() if path.is_file()},
                lab.out("sinfo", "-hNO", "NodeList,StateComplete:40,Reason"))

    sky = start_with_two_cpus(lab)
    start_jobs(lab, "n-1")
    before = everything()
    write(sky)
    report = json.loads(lab.generate("--dry-run", "--json").stdout)
    warnings = " ".join(report["warnings"])
    assert "n-1: powered up" in warnings and "n-2: redefined" in warnings
    assert report["slurm_needs"] == "restart" and everything() == before


def edit_at_random(chance, sky, nodesets, partitions):
    def rename(mapping):
        old = chance.choice(sorted(mapping))
        mapping[f"{old[0]}{chance.randrange(1000)}x"] = mapping.pop(old)

    nodeset = nodesets[chance.choice(sorted(nodesets))]
    chance.choice([
        lambda: nodeset.update(max=chance.randint(1, 3)),
        lambda: nodeset.update(shape={"cpus": chance.randint(1, 2),
                                      "memory": f"{chance.randint(100, 102)}MiB"}),
        lambda: nodeset.update(offers=[offer(sky, chance.randint(0, 1))]),
        lambda: rename(nodesets),
        lambda: rename(partitions),
    ])()
    write(sky, nodesets=nodesets, timeouts={"idle": "3s"}, partitions={
        "main": None, **{name: {"nodesets": sorted(nodesets), "default": True}
                         for name in partitions}})


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_under_a_stream_of_jobs(lab, full, seed):
    chance, sky = random.Random(seed), Gce(lab)
    nodesets, partitions, jobs = {"a": {}, "b": {}}, {"main": None}, []
    write(sky, nodesets=nodesets, timeouts={"idle": "3s"})
    lab.write_site()
    lab.generate()
    lab.start_slurmctld()
    lab.start_timer()

    def go_on():
        if "can go on" in lab.admin("status").stdout:
            generate_and_follow(lab, has_stream=True)

    for _ in range(20 if full else 6):
        jobs += [lab.submit(f"echo >>began-$SLURM_JOB_ID; sleep {chance.randint(2, 8)}; "
                            "echo $SLURM_RESTART_COUNT >ended-$SLURM_JOB_ID")
                 for _ in range(2)]
        wait_for("a job to run", lambda: go_on() or (lab.work / f"began-{jobs[-2]}").exists(), 180)
        edit_at_random(chance, sky, nodesets, partitions)
        generate_and_follow(lab, has_stream=True)
    wait_for("the queue to empty", lambda: go_on() or not lab.out("squeue", "-h"), 180)
    for job in jobs:
        for mark in ("began", "ended"):
            assert (lab.work / f"{mark}-{job}").read_text() == "\n"
    finish_edit(lab)
    sync_until_clean(sky)
