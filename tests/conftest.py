"""Runs every test in namespaces of its own, with no route out. A test that takes `lab` gets a
private cluster there; its directory is kept if the test fails."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from fakes.published import DATA
from lab.cluster import Lab
from lab.isolation import isolated

os.environ["LAB_DATA"] = str(DATA)


@pytest.fixture
def lab():
    return Lab(Path(tempfile.mkdtemp(prefix="slurmburst-lab-", dir="/tmp")))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    lab = arguments.get("lab")

    def run():
        if lab:
            lab.open()
        pyfuncitem.obj(**arguments)
        if lab:
            lab.close()

    failure = isolated(run)
    if failure:
        pytest.fail((lab.report() if lab else "") + failure, pytrace=False)
    if lab:
        shutil.rmtree(lab.dir)
    return True


def pytest_terminal_summary(terminalreporter):
    if not DATA.exists():
        terminalreporter.write_line(f"{DATA} is absent: requests were not checked against the "
                                    "vendors' schemas, and no recorded reply was read.")
