"""A real slurmdbd over a real MariaDB, both private to the lab."""
import getpass
import os
import shutil
import subprocess
from typing import Tuple

import pytest

from .cluster import Lab, wait_for
from .isolation import PATH
from .machines import CONTROLLER_ADDRESS


def _find_obstacle() -> str:
    mariadbd = shutil.which("mariadbd", path=PATH)
    if os.geteuid() != 0 or not mariadbd or not shutil.which("slurmdbd", path=PATH):
        return "this needs slurmdbd and MariaDB, and root to be several users"
    version = subprocess.check_output([mariadbd, "--version"], text=True)
    for broken in ("11.8.9", "11.8.10"):
        if f" {broken}-" in version:
            return f"slurmdbd cannot start with MariaDB {broken}, whose library refuses a query"
    return ""


_OBSTACLE = _find_obstacle()
needs_accounting = pytest.mark.skipif(bool(_OBSTACLE), reason=_OBSTACLE)


def _start_daemon(lab: Lab, *argv: str) -> "subprocess.Popen[bytes]":
    with open(lab.dir / f"{argv[0]}.out", "ab") as output:
        return subprocess.Popen(argv, stdout=output, stderr=output, stdin=subprocess.DEVNULL)


def _await_answer(lab: Lab, daemon: "subprocess.Popen[bytes]", name: str, *question: str) -> None:
    def answers() -> bool:
        assert daemon.poll() is None, (lab.dir / f"{name}.out").read_text()
        return lab.command(*question, status=None).returncode == 0
    wait_for(f"{name} to answer", answers)


def _start_mariadb(lab: Lab) -> None:
    """It asks for no password, since only this namespace can reach it."""
    options = ("--no-defaults", f"--user={getpass.getuser()}", f"--datadir={lab.dir}/mariadb",
               "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync")
    lab.command("mariadb-install-db", *options, "--skip-test-db", "--skip-name-resolve")
    daemon = _start_daemon(lab, "mariadbd", *options, "--socket=/run/mariadb.socket",
                           "--bind-address=127.0.0.1", "--skip-grant-tables")
    _await_answer(lab, daemon, "mariadbd",
                  "mariadb", "--no-defaults", "--socket=/run/mariadb.socket", "-e", "SELECT 1")


def start_accounting(lab: Lab, enforce: str = "associations,limits,qos",
                     dbd_lines: Tuple[str, ...] = ()) -> Tuple[str, ...]:
    """Call it before the controller starts. Gives the lines that slurm.conf needs."""
    lines = ("AccountingStorageType=accounting_storage/slurmdbd",
             f"AccountingStorageHost={CONTROLLER_ADDRESS}", f"AccountingStorageEnforce={enforce}")
    settings = [
        "DbdHost=ctl", f"SlurmUser={lab.user}", f"PidFile={lab.dir}/slurm/slurmdbd.pid",
        "StorageType=accounting_storage/mysql", "StorageHost=127.0.0.1", "StorageUser=slurm",
        *dbd_lines]
    lab.write_site(*lines)
    conf = lab.etc / "slurm.conf"  # sacctmgr reads it, before there is a cloud.conf
    conf.write_text(conf.read_text().replace("Include cloud.conf\n", ""))
    (lab.etc / "slurmdbd.conf").write_text("\n".join(settings) + "\n")
    lab.own(lab.etc / "slurmdbd.conf")
    lab.start_munged()
    _start_mariadb(lab)
    daemon = _start_daemon(lab, "slurmdbd", "-D")
    _await_answer(lab, daemon, "slurmdbd", "sacctmgr", "list", "cluster")
    sacctmgr(lab, "add", "cluster", "lab")
    return lines


def sacctmgr(lab: Lab, *words: str) -> None:
    lab.command("sacctmgr", "--immediate", *words)
