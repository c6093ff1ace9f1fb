"""Recorded replies that only a whole program reads. tests/unit has the rest."""
import json

import pytest

from fakes import FAKES
from fakes.published import DATA
from fakes.server import Reply
from lab.cluster import wait_for
from lab.scenes import resume, start_by_hand, start_cloud, suspend, sync_until_clean

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the recorded replies are absent")


def recorded(name):
    reply = json.loads((DATA / "recorded" / name).read_text())
    return Reply(reply["status"], reply["body"] or b"", reply.get("headers", {}))


def test_gce_s_console(lab):
    gce = start_cloud(FAKES["gce"](lab), timeouts={"resume": "6s"})
    gce.boots = False
    gce.inject("console", recorded("gce-serial-output.json"))
    lab.update("n-1", "state=power_up")
    wait_for("the console", (lab.state_dir / "console/n-1.log").exists)
    assert "example serial line 18235" in (lab.state_dir / "console/n-1.log").read_text()


def test_azure_s_accepted_delete_is_not_yet_a_finished_one(lab):
    azure = start_by_hand(FAKES["azure"](lab))
    resume(lab, "n-1")
    azure.inject("delete", recorded("azure-vm-delete-202.json"))
    suspend(lab, "n-1")
    assert azure.nodes() == ["n-1"]
    sync_until_clean(azure)
    assert len(azure.calls("delete")) >= 2
