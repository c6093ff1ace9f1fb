"""Prices, budgets, cost and the report."""
import csv
import html.parser
import io
import json
import os
import re
import shutil
import subprocess
import time

import pytest
import yaml
from pytest import approx

from fakes import FAKES
from fakes.gce import Gce
from lab.cluster import wait_for
from lab.history import APRIL, DAY, HOUR, MINUTE, simulate_month, with_history
from lab.scenes import (SMALL, finish_jobs, resume, start_by_hand, start_cloud, start_jobs,
                        start_local, suspend, sync_for, sync_until_clean, unwant, wait_all, want)

PARTS = ("working", "idle", "booting", "failed_boots", "held")
NASTY = ['<script>alert(1)</script>', '=cmd|"/c"!A1', "it's \"x\", &amp; y"]


def priced(sky, price, place=0):
    return {**sky.offer(place), "price": price}


@pytest.mark.parametrize("kind", ["ec2", "azure"])
def test_generate_looks_prices_up_and_no_launch_does(lab, kind):
    sky = FAKES[kind](lab)
    start_by_hand(sky, budget={"monthly": 100}, nodeset={
        "order": "cheapest", "offers": [{**sky.offer(), "market": ["on-demand", "spot"]}]})

    def offers():
        said = json.loads(lab.generate("--json").stdout)["nodesets"][0]["offers"]
        return {offer["market"]: (offer["price"], offer["priced_on"]) for offer in said}

    today = time.strftime("%F", time.gmtime())
    assert offers() == {"on-demand": (0.086, today), "spot": (0.015919, today)}
    sky.inject("price", sky.refusal("denied"), times=99)
    assert offers()["on-demand"] == (0.086, today), "the last one that was known stays"
    asked = len(sky.calls("price") + sky.calls("spot"))
    assert " spot " in resume(lab, "n-1") and len(sky.calls("price") + sky.calls("spot")) == asked


def test_an_unknown_price_is_an_error_only_under_a_budget(lab):
    sky = Gce(lab)
    offer = {**sky.offer(), "market": ["spot", "on-demand"], "price": {"on-demand": 1}}
    start_by_hand(sky, nodeset={"offers": [offer]})
    resume(lab, "n-1")
    cost = lab.admin_json("cost")["sum"]
    assert cost["total"] is None and cost["unpriced_hours"] == cost["hours"] > 0
    assert "unknown" in lab.admin("cost").stdout
    report = lab.admin_json("report")
    assert {report["recorded"], *(each["cost"] for each in report["replays"])} == {None}
    assert "Cost per hour" not in (lab.work / "report.html").read_text()
    assert "spend_hourly{" not in lab.admin("metrics").stdout
    lab.write_cluster(clouds={"sky": sky.account()},
                      nodesets={"n": {"max": 2, "offers": [offer], "budget": {"hourly": 5}}})
    assert "spot europe-west4-a, whose price is not known" in lab.generate(status=2).stderr


def test_fifty_resumes_at_once_keep_to_the_hourly_budget(lab):
    sky = Gce(lab)
    start_by_hand(sky, budget={"hourly": 21.5},
                  nodeset={"max": 50, "offers": [priced(sky, 3), priced(sky, 0.25, 1)]})
    want(lab, "n-[1-50]")
    for process in [subprocess.Popen([lab.bin / "real-resume", "--foreground", f"n-{number}"])
                    for number in range(1, 51)]:
        process.wait(200)
    assert sorted(machine.place[-1] for machine in sky.machines.values()) == list("aaaaaaabb")
    assert len(sky.calls("create")) == 9 and not sky.calls("delete")
    reasons = lab.out("sinfo", "-hN", "-p", "main", "-o", "%E")
    assert reasons.count("would pass budget.hourly, which is 21.5") == 41


def test_under_an_endless_queue_the_spend_stops_and_no_job_ends(lab):
    """A node costs 1 a second, and a job takes 4 seconds."""
    sky = Gce(lab)
    start_cloud(sky, budget={"monthly": 40}, timeouts={"suspend": "8s"},
                nodeset={"min": 1, "offers": [priced(sky, 3600)]})
    lab.submit("echo >>began; sleep 4; echo >>ended", "--array=1-500", "--time=1")
    wait_for("a job", (lab.work / "began").exists)
    status, = lab.admin_json("status")["budgets"]
    assert 0 < status["spent"] < status["forecast"] and 0 < status["committed"] <= 2 * 60
    lab.start_timer()
    wait_for("the instances to go", lambda: not sky.nodes(), 120)
    began = (lab.work / "began").read_text()
    wait_all(lab, "n-[1-2]", "powered_down")
    sync_for(lab, 3)
    assert "fail-node" not in lab.log()
    assert began == (lab.work / "began").read_text() == (lab.work / "ended").read_text()
    status, = lab.admin_json("status")["budgets"]
    # Each of two nodes may go on for a pass, a job, and its power-down.
    assert 40 <= status["spent"] < 40 + 2 * 15 and status["nearly_spent"] and not sky.nodes()
    assert "of the month's 40.00 is spent" in lab.admin("status").stdout


def test_a_node_that_a_spent_month_powers_down_takes_no_waiting_job(lab):
    """No pass runs while it powers down, and the job would end if it were given the node."""
    sky = Gce(lab)
    start_cloud(sky, timeouts={"suspend": "8s"},
                nodeset={"max": 1, "offers": [priced(sky, 3600)], "budget": {"monthly": 3}})
    jobs = start_jobs(lab, "n-1")
    waiting = lab.submit("true", "--no-requeue", "--exclusive")
    wait_for("the budget to go", lambda: lab.sync() and "drain" in lab.state("n-1"))
    finish_jobs(lab, jobs)
    wait_for("the node to be off", lambda: "powered_down" in lab.state("n-1"))
    assert lab.state("n-1") == {"idle", "drain", "powered_down"}
    assert lab.job(waiting, "State") == "PENDING"


def test_a_node_whose_instance_filled_the_hourly_budget_is_soon_back(lab):
    sky = Gce(lab)
    start_cloud(sky, timeouts={"suspend": "1h"},
                nodeset={"max": 1, "offers": [priced(sky, 1)], "budget": {"hourly": 1}})
    finish_jobs(lab, start_jobs(lab, "n-1"))
    lab.update("n-1", "state=power_down")
    lab.wait_state("n-1", "powering_down", "drain")
    lab.start_timer()
    finish_jobs(lab, start_jobs(lab, "n-1"))


def test_a_failed_node_that_a_spent_month_keeps_out_says_so_and_returns(lab):
    sky = Gce(lab)
    start_cloud(sky, sync={"cooldown": "2s"},
                nodeset={"offers": [priced(sky, 3600)], "budget": {"monthly": 1}})
    jobs = start_jobs(lab, "n-1")
    lab.update("n-2", "state=down", "reason=Not responding")
    wait_for("the reason", lambda: lab.sync() and "is spent" in lab.node("n-2", "Reason"))
    finish_jobs(lab, jobs)
    lab.write_cluster(clouds={"sky": sky.account()},
                      nodesets={"n": {"max": 2, "shape": SMALL, "offers": [priced(sky, 3600)]}})
    lab.generate()
    lab.start_timer()
    finish_jobs(lab, start_jobs(lab, "n-2"))


def test_a_spent_month_starts_nothing_and_ends_no_job(lab):
    sky = Gce(lab)
    start_cloud(sky, nodeset={"max": 3, "offers": [priced(sky, 3600)], "budget": {"monthly": 3}})
    jobs = start_jobs(lab, "n-1")
    wait_for("the budget to go", lambda: "slurmburst_paused{nodeset=\"n\"} 1"
             in lab.admin("metrics").stdout)
    job = lab.submit("true", "-w", "n-2")
    wait_for("the job to be told", lambda: "which is 3, is spent" in lab.job(job, "admin_comment"))
    assert "nodesets.n.budget.monthly" in lab.admin_json("why", "--job", job)["cause"]
    lab.command("scancel", job)
    finish_jobs(lab, jobs)
    lab.update("n-1", "state=power_down")
    sync_until_clean(sky)
    assert len(sky.calls("create")) == 1 and "drain" in lab.state("n-3")
    spent, = lab.ledger("SELECT amount / 1e6 FROM spent")[0]
    assert spent == approx(lab.admin_json("cost")["sum"]["total"]) and spent > 3

    lab.ledger("UPDATE spent SET month_ms = month_ms - 1")
    wait_for("the next month", lambda: lab.sync() and lab.state("n-3") == {"idle", "powered_down"})


def test_real_jobs_are_costed_without_slurmdbd(lab):
    """At 3,600 an hour, an amount is a number of seconds."""
    start_local(lab, nodeset={"offers": [{"price": 3600}]})
    lab.start_timer()
    jobs = [lab.submit("sleep 3", "-N2", "-A", NASTY[1].lower()), lab.submit("sleep 1")]
    lab.wait_jobs(*jobs)
    lab.stop_timer()
    lab.sync()
    seconds = {job: int(lab.job(job, "TimeUsed").split(":")[1]) for job in jobs}
    rows = {row["name"]: row for row in lab.admin_json("cost", "--by", "job")["rows"]}
    assert [rows[job]["working"] for job in jobs] == approx([2 * seconds[jobs[0]],
                                                             seconds[jobs[1]]],
                                                            abs=1)
    assert rows["(no job)"]["booting"] > 0
    table = list(csv.reader(io.StringIO(lab.admin("cost", "--by", "account", "--csv").stdout)))
    assert "'" + NASTY[1].lower() in [row[0] for row in table]
    assert "cmd" not in lab.admin("metrics").stdout


def test_a_new_price_holds_from_then_on_and_replaces_no_machine(lab):
    sky = Gce(lab)
    start_by_hand(sky, nodeset={"offers": [priced(sky, 1)]})
    resume(lab, "n-1")
    path = lab.dir / "cluster.yaml"
    path.write_text(path.read_text().replace("price: 1", "price: 2"))
    lab.generate()
    assert lab.admin_json("status")["nodesets"][0]["outdated"] == 0
    lab.sync()
    assert lab.ledger("SELECT hourly FROM price ORDER BY since_ms") == [(10 ** 6,), (2 * 10 ** 6,)]
    suspend(lab, "n-1")


def test_two_node_sets_pay_each_its_own_price_for_one_offer(lab):
    lab.start(clouds={"here": {"type": "local"}}, nodesets={
        name: {"max": 1, "shape": SMALL, "offers": [{"price": price}]}
        for name, price in (("dear", 3600), ("free", 0))})
    lab.wait_jobs(lab.submit("true", "-N2"))
    lab.sync()
    rows = {row["name"]: row for row in lab.admin_json("cost")["rows"]}
    assert rows["dear"]["total"] == approx(3600 * rows["dear"]["hours"], rel=0.01)
    assert rows["dear"]["total"] > 0 == rows["free"]["total"]


def test_a_machine_of_a_former_offer_counts_at_its_own_price(lab):
    sky = Gce(lab)
    start_by_hand(sky, budget={"hourly": 30.5}, nodeset={"offers": [priced(sky, 30)]})
    resume(lab, "n-1")
    lab.write_cluster(clouds={"sky": sky.account()}, budget={"hourly": 30.5}, nodesets={
        "n": {"max": 2, "shape": SMALL, "offers": [priced(sky, 1, 1)]}})
    lab.generate()
    assert "budget.hourly, which is 30.5" in resume(lab, "n-2", status=1)
    assert sky.nodes() == ["n-1"]


def test_a_machine_that_was_found_again_stays_in_the_months_spend(lab):
    def spend():
        return float(re.search(r"spend_month{.*} (.*)", lab.admin("metrics").stdout)[1])

    sky = Gce(lab)
    start_by_hand(sky, budget={"monthly": 10 ** 6}, nodeset={"offers": [priced(sky, 3600)]})
    resume(lab, "n-1")
    (lab.state_dir / "ledger.db").unlink()
    wait_for("it to run up a bill", lambda: lab.sync() and spend() > 1)
    unwant(lab, "n-1")
    sync_until_clean(sky)
    assert spend() > 1


def test_costs_agree_with_sums_done_by_hand(lab):
    history = with_history(lab)
    history.price("a x", 2)
    history.price("a x", 5, APRIL + 2 * HOUR)
    history.price("b y", 10)
    history.price("b y", 10, nodeset="gpu")
    # Over the month's end and a change of price. Two jobs share it for an hour, three to one.
    history.launch("cpu-1", "a x", APRIL - 3 * HOUR, APRIL + 4 * HOUR, [
        ("1", APRIL - 2 * HOUR, APRIL + HOUR, 3, "ann", "bio"),
        ("2", APRIL, APRIL + 3 * HOUR, 1, "bob", "bio")], served_ms=APRIL - 2 * HOUR + MINUTE)
    # Stopped after three hours, of which it was held for one, and deleted nine days later.
    history.launch("cpu-2", "b y", APRIL + DAY, APRIL + 10 * DAY, served_ms=APRIL + DAY + HOUR,
                   held_from_ms=APRIL + DAY + 2 * HOUR, stopped_ms=APRIL + DAY + 3 * HOUR)
    history.launch("gpu-1", "b y", APRIL + DAY, APRIL + DAY + HOUR // 2)
    history.launch("gpu-2", "b y", APRIL + DAY, APRIL + 2 * DAY, ref=None, fault=2)
    history.save()

    def cost(month, by):
        said = lab.admin_json("cost", "--from", f"2025-0{month}", "--to", f"2025-0{month + 1}",
                              "--by", by)
        for row in (*said["rows"], said["sum"]):
            assert sum(row[part] for part in PARTS) == approx(row["total"])
        assert sum(row["total"] for row in said["rows"]) == approx(said["sum"]["total"])
        return {row["name"]: [row[part] for part in PARTS] for row in said["rows"]}

    assert cost(3, "nodeset") == {"cpu": [4, 0, 2, 0, 0]}
    assert cost(4, "nodeset") == {"cpu": [2 + 2 + 5, 5 + 10, 10, 0, 10], "gpu": [0, 0, 0, 5, 0]}
    assert cost(4, "cloud") == {"a": [9, 5, 0, 0, 0], "b": [0, 10, 10, 5, 10]}
    assert cost(4, "user") == {"ann": [1.5, 0, 0, 0, 0], "bob": [0.5 + 2 + 5, 0, 0, 0, 0],
                               "(no job)": [0, 15, 10, 5, 10]}
    assert cost(4, "account")["bio"][0] == 9 and cost(4, "job")["1"][0] == 1.5
    assert "is no time" in lab.admin("cost", "--from", "April", status=2).stderr

    config = yaml.safe_load((lab.etc / "config.yaml").read_text())
    (lab.etc / "config.yaml").write_text(yaml.safe_dump({**config, "history": "32d"}))
    lab.sync()
    assert lab.ledger("SELECT (SELECT count(*) FROM launch) + (SELECT count(*) FROM batch) "
                      "+ (SELECT count(*) FROM work), (SELECT count(*) FROM price)") == [(0, 3)]


def test_the_report_of_a_month(lab):
    simulate_month(with_history(lab, timeouts={"idle": "10m"}), APRIL, 10 * MINUTE, NASTY)
    said = lab.admin_json("report", "r.html", "--from", "2025-04", "--to", "2025-05")
    *others, as_set = said["replays"]
    assert as_set["cost"] == approx(said["recorded"], rel=0.02)
    assert [each["cost"] for each in others] == sorted({each["cost"] for each in others})
    assert others[0]["wait_hours"] > as_set["wait_hours"] > others[-1]["wait_hours"]
    assert others[-1]["cost"] > 1.2 * as_set["cost"]

    parser, texts, tags = html.parser.HTMLParser(), [], set()
    parser.handle_data = texts.append
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed((lab.work / "r.html").read_text())
    assert set(NASTY) <= set(texts) and "script" not in tags
    table = lab.admin("cost", "--from", "2025-04", "--by", "user", "--csv").stdout
    assert {row[0] for row in csv.reader(io.StringIO(table))} == {
        "user", "(no job)", NASTY[0], "'" + NASTY[1], NASTY[2]}


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_opens_in_a_browser(lab):
    simulate_month(with_history(lab, timeouts={"idle": "10m"}), APRIL, 10 * MINUTE,
                   ["physics", "genomics", "climate"])
    lab.admin("report", "--from", "2025-04", "--to", "2025-05")
    said = lab.command(
        "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        f"--user-data-dir={lab.work}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        "--enable-logging=stderr", "--log-net-log=net.json", "--window-size=1240,1250",
        f"--screenshot={os.environ.get('LAB_SCREENSHOT', lab.work / 'report.png')}",
        f"file://{lab.work}/report.html", env={**os.environ, "HOME": str(lab.work)}).stderr
    # The page's own policy turns any fetch into an error on the console.
    assert "bytes written" in said and "CONSOLE" not in said, said
    assert '"initiator":"null"' not in (lab.work / "net.json").read_text()


def test_the_disks_of_a_stopped_instance_count(lab):
    """The instance is free, and its disks cost 1 a second."""
    sky = Gce(lab)
    start_cloud(sky, budget={"monthly": 1000}, nodeset={
        "on_suspend": "stop", "offers": {**priced(sky, 0), "stopped_price": 3600}})

    def spent():
        return lab.admin_json("status")["budgets"][0]["spent"]

    lab.power_up("n-1")
    lab.sync()
    assert spent() == 0
    lab.start_timer()
    lab.update("n-1", "state=power_down")
    wait_for("the disks to cost something", lambda: spent() > 2)
    lab.wait_state("n-1", "powered_down")
    lab.power_up("n-1")
    assert len(sky.calls("create")) == 1
    assert spent() == approx(lab.admin_json("cost")["sum"]["idle"], abs=0.1)
    assert spent() > 2
