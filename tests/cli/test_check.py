"""slurmburst check, and with it the reading of cluster.yaml."""
import json
import re

import pytest
import yaml

from lab.cluster import ROOT

EXAMPLES = sorted((ROOT / "conf/examples").glob("*.yaml"))
GCE = (ROOT / "conf/examples/gce-gpu.yaml").read_text()


def check(lab, content, *options, status=0):
    (lab.work / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = lab.program("slurmburst", "check", "c.yaml", *options, status=status)
    return result.stderr if status else result.stdout


def test_lists_expand_by_market_then_machine_then_zone(lab):
    text = GCE.replace("c2-standard-60", "[big, small]")
    cpu, gpu = json.loads(check(lab, text, "--json"))["nodesets"]
    assert [(o["market"], o["machine"], o["place"][-1]) for o in cpu["offers"]] == [
        (market, machine, zone) for market in ("spot", "on-demand")
        for machine in ("big", "small") for zone in "ab"]
    assert (cpu["nodes"], cpu["min"], cpu["idle_seconds"]) == ("cpu-[1-64]", 1, 300)
    assert (gpu["nodes"], gpu["max"], gpu["idle_seconds"]) == ("gpu[01-04]", 4, 120)


def dumped(**style):
    return lambda text: yaml.safe_dump(yaml.safe_load(text), sort_keys=False, **style)


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "accents": lambda text: "# Équipe calcul, Zürich\n" + text,
    "stray spaces": lambda text: text.replace("\n", "  \n\n").replace("cluster: ", "cluster :  "),
    "no last line break": str.rstrip,
    "document marks": lambda text: f"---\n{text}\n---\n",
    "letter case": lambda text: re.sub(r"true|spot|GiB|MiB|(?<=type: )\w+|europe-west4-a",
                                       lambda m: m[0].upper(), text),
    "double quotes": dumped(default_style='"'),
    "single quotes": dumped(default_style="'"),
    "wide indent": dumped(indent=6),
    "flow": dumped(default_flow_style=True),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
}
REFUSED = {
    "not UTF-8": lambda text: ("# Équipe\n" + text).encode("latin-1"),
    "not tabs": lambda text: text.replace("\n  ", "\n\t"),
    "no-break space": lambda text: text.replace("\n  host", "\n\u00a0\u00a0host"),
    "typographic quote": lambda text: re.sub(r"host: (\w+)", "host: “\\1”", text),
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_as_people_save_them(lab, example):
    text = example.read_text()
    clean = check(lab, text, "--json")
    for name, save in SAVED.items():
        assert check(lab, save(text), "--json") == clean, name
    for cause, save in REFUSED.items():
        message = check(lab, save(text), status=2)
        assert cause in message and re.search(r"c\.yaml:\d+:\d+: ", message), message


MISTAKES = [
    ("    max: 64", "    mxa: 64", '21:5: nodesets.cpu.mxa: unknown key "mxa"; did you mean "max"'),
    ("    max: 64", "    max: 064", "21:10: nodesets.cpu.max: \"064\" will not do"),
    ("    max: 64", "", '19:3: nodesets.cpu: "max" is missing'),
    ("    max: 64", "    max: 64\n    max: 65", '22:5: "max" is already set on line 21'),
    ("min: 1 ", "min: 65", "20:10: nodesets.cpu.min: the node set has only 64 nodes"),
    ("idle: 2m", "idle: 120", "with its unit"),
    ("resume: 10m", "resume: 2d", "from 1s to 18h"),
    ("size: 100GiB", "size: 100", "with its unit"),
    ("type: gce", "type: gcp", 'unknown type "gcp"; did you mean "gce"'),
    ("[spot,", "[sopt,", 'did you mean "spot"'),
    ("[cpu, gpu]", "[cpu, gpus]", '40:21: partitions.burst.nodesets[1]: unknown node set "gpus"'),
    ("- machine: a2", "- cloud: googel\n        machine: a2", 'did you mean "google"'),
    ("gpu[01-04]", "GPU_[1-4]", 'refuse the node name "GPU_1": on gce it must be up to 54 lower'),
    ("gpu[01-04]", "g" * 54 + "[1-4]", "would refuse the node name"),
    ("gpu[01-04]", "cpu-[64-65]", 'node "cpu-64" is already in node set "cpu"'),
    ("gpu[01-04]", "gpu[4-1]", "runs backwards"),
    ("    image: projects/my-project/global/images/family/hpc", "", '"image" is missing'),
    ("/etc/slurm/gce.json", "gce.json", "absolute path"),
    ("subnet: hpc", "endpoint: http://example.org", "plain http is allowed only to loopback"),
    ("Weight: 10", "State: IDLE", "slurmburst sets this itself"),
    ("Weight: 10", 'Weight: "1\\nSuspendTime=1"', "line break"),
    ("Weight: 10", 'Weight: "1#"', "slurm.conf cannot hold"),
    ('MaxTime: "24:00:00"', "SuspendTime: 5", 'use "timeouts"'),
    ("10.0.0.5 ", "10.0.0.256", "controller.address"),
    ("fast_start: true", "version: 2\nnovel: 1", "the file is newer; upgrade slurmburst"),
    ("fast_start: true", "fast_start:", "the value is missing"),
    ("fast_start: true", "---\na: b", "a second document"),
]


def test_each_mistake_is_named_with_its_place(lab):
    for old, new, expected in MISTAKES:
        assert old in GCE
        message = check(lab, GCE.replace(old, new), status=2)
        assert expected in message and re.search(r"c\.yaml:\d+:\d+: ", message), message


def test_anchors_and_merges(lab):
    text = GCE.replace("  gpu:\n", "  gpu: &gpu\n").replace(
        "\npartitions:", "  more: {<<: *gpu, nodes: 'more[1-2]'}\npartitions:")
    gpu, more = json.loads(check(lab, text, "--json"))["nodesets"][1:]
    assert (more["nodes"], more["offers"]) == ("more[1-2]", gpu["offers"])


def test_limits(lab):
    bomb = "a0: &a0 [x, x]\n" + \
        "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    assert "limit of 32 MiB" in check(lab, bomb, status=2)
    assert "limit of 32 levels" in check(lab, "a: " + "[" * 100000, status=2)
    assert "limit of 4096 KiB" in check(lab, "#" * 5000000, status=2)
    assert "the file is empty" in check(lab, "# nothing\n", status=2)


def test_command_lines(lab):
    for name in ("slurmburst", "resume", "suspend", "slurmsync"):
        assert lab.program(name, "--version").stdout.startswith("slurmburst ")
        assert "Usage" in lab.program(name, "--help").stdout
        assert "--help" in lab.program(name, "--no-such-option", status=2).stderr
    assert 'did you mean "check"' in lab.program("slurmburst", "chekc", status=2).stderr
    assert "cannot read absent" in lab.program("slurmburst", "check", "absent", status=2).stderr


@pytest.mark.parametrize("old, new, words", [
    ("max: 64", "max: 64\n    exclusive: true", "none can be kept"),
    ("idle: 2m", "exclusive: true", "give each its own partition"),
    ("market: [spot, on-demand]", "market: spot\n        reservation: kept", "spot")])
def test_settings_that_cannot_go_together(lab, old, new, words):
    assert old in GCE and words in check(lab, GCE.replace(old, new), status=2)
