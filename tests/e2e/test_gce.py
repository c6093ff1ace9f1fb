"""What is GCE's own: the request, templates, sign-in and TLS."""
import json
import socket
import threading

import pytest

from fakes.gce import IMAGE, PROJECT, Gce
from fakes.gce_schema import DOCUMENT, Discovery
from fakes.keys import new_key, server_tls
from fakes.server import Request
from lab.cluster import wait_for
from lab.scenes import our_tags, resume, start_by_hand, start_cloud, suspend, sync_until_clean


def test_inline_properties(lab):
    gce = Gce(lab)
    start_by_hand(gce, account={"subnet": "hpc"}, nodeset={"offers": {
        **gce.offer(), "market": "spot", "disk": {"size": "50GiB", "type": "pd-ssd"},
        "request": {"count": "9", "instanceProperties": {
            "canIpForward": True, "labels": {"team": "x", "slurmburst-cluster": "not-ours"},
            "metadata": {"items": [{"key": "enable-oslogin", "value": "TRUE"}]}}}}})
    resume(lab, "n-1")
    machine = gce.machine_of("n-1")
    assert machine.tags == {"team": "x", **our_tags(lab, machine.ref.removeprefix("n-1-"))}
    assert machine.spec["disks"] == [{"boot": True, "autoDelete": True, "initializeParams": {
        "sourceImage": IMAGE, "diskType": "pd-ssd", "diskSizeGb": "50"}}]
    assert machine.spec["networkInterfaces"] == [
        {"subnetwork": "regions/europe-west4/subnetworks/hpc"}]
    assert machine.spec["scheduling"]["provisioningModel"] == "SPOT"
    assert machine.spec["canIpForward"] is True
    keys = [item["key"] for item in machine.spec["metadata"]["items"]]
    assert keys == ["enable-oslogin", "startup-script"]


def test_template_keeps_its_script_and_leaks_no_disk(lab):
    gce = Gce(lab)
    gce.templates["hpc"] = {
        "machineType": "g1-small", "labels": {"team": "x"},
        "disks": [{"boot": True, "autoDelete": False, "initializeParams": {"sourceImage": IMAGE}}],
        "networkInterfaces": [{"network": "global/networks/own"}],
        "metadata": {"items": [{"key": "a", "value": "b"}, {"key": "startup-script", "value":
                               f"#!/bin/bash\necho \"it's $(hostname)\" >{lab.work}/site"}]}}
    start_cloud(gce, nodeset={"offers": {"template": "hpc", "zone": gce.PLACES[0]}})
    lab.power_up("n-1")
    machine = gce.machine_of("n-1")
    assert (lab.work / "site").read_text() == "it's n-1\n"
    assert (machine.tags["team"], machine.spec["metadata"]["items"][0]["value"]) == ("x", "b")
    assert machine.spec["networkInterfaces"] == [{"network": "global/networks/own"}]
    lab.update("n-1", "state=power_down")
    sync_until_clean(gce)


def test_missing_image_is_named(lab):
    gce = Gce(lab)
    start_by_hand(gce, nodeset={"offers": {**gce.offer(), "image": "global/images/absent"}})
    resume(lab, "n-1", status=1)
    assert "bad request" in lab.node(
        "n-1", "Reason") and "images/absent" in lab.node("n-1", "Reason")


def test_wrong_project_is_not_a_finished_delete(lab):
    start_by_hand(Gce(lab))
    resume(lab, "n-1")
    config = lab.etc / "config.yaml"
    config.write_text(config.read_text().replace(PROJECT, "other-project"))
    assert "projects/other-project" in suspend(lab, "n-1", status=1)


def test_token_is_cached_renewed_and_never_logged(lab):
    gce = start_by_hand(Gce(lab))
    resume(lab, "n-1", "--verbose")
    lab.sync("--verbose")
    assert len(gce.calls("token")) == 1
    secrets = [*gce.auth.tokens, gce.calls("token")[0].form["assertion"]]
    cache, = (path for path in (lab.state_dir / "tokens").iterdir() if not path.suffix)
    assert cache.stat().st_mode & 0o777 == 0o600

    gce.auth.tokens.clear()
    lab.sync("--verbose")
    assert len(gce.calls("token")) == 2
    assert "HTTP 401" in lab.log() and not any(secret in lab.log() for secret in secrets)

    gce.auth.tokens.clear()
    gce.auth.key = new_key()
    resume(lab, "n-2", status=1)
    assert "invalid_grant: Invalid JWT Signature" in lab.node("n-2", "Reason")


def test_tls_is_verified(lab):
    gce = Gce(lab, server_tls(lab.dir / "ca.pem"))
    start_by_hand(gce, account={"ca_file": str(lab.dir / "ca.pem")})
    resume(lab, "n-1")
    server_tls(lab.dir / "ca.pem")  # now another certificate is the trusted one
    gce.requests.clear()
    resume(lab, "n-2", status=1)
    assert "unreachable" in lab.node("n-2", "Reason") and "certificate" in lab.node("n-2", "Reason")
    assert not gce.requests


def test_proxy_carries_every_request(lab):
    def relay(source, sink):
        while data := source.recv(65536):
            sink.sendall(data)

    def serve():
        while True:
            client = listener.accept()[0]
            tunnels.append(client.recv(4096).split()[:2])
            server = socket.create_connection(gce.listener.server_address)
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            for pair in ((client, server), (server, client)):
                threading.Thread(target=relay, args=pair, daemon=True).start()

    gce, tunnels = Gce(lab, server_tls(lab.dir / "ca.pem")), []
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, daemon=True).start()
    # Nothing listens at this endpoint, so only the proxy can reach the API.
    start_by_hand(gce, account={"ca_file": str(lab.dir / "ca.pem"),
                                "endpoint": "https://127.0.0.1:1",
                                "proxy": f"http://127.0.0.1:{listener.getsockname()[1]}"})
    resume(lab, "n-1")
    wait_for("the machine", gce.nodes)
    assert [b"CONNECT", b"127.0.0.1:1"] in tunnels


@pytest.mark.skipif(not DOCUMENT.exists(),
                    reason="Google's discovery document is not beside this checkout")
def test_the_schema_check_can_fail():
    def faults(body, query=""):
        target = "/compute/v1/projects/p/zones/z/instances/bulkInsert" + query
        return discovery.request_faults(Request("POST", target, {}, json.dumps(body).encode()))

    discovery = Discovery()
    assert not faults({"count": "1"}, "?requestId=x")
    for body in ({"count": 1}, {"cuont": "1"}, {"count": "one"},
                 {"instanceProperties": {"scheduling": {"provisioningModel": "spot"}}}):
        assert faults(body), body
    assert faults({}, "?requestID=x")
