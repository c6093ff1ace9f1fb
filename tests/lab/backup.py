"""A second host beside the controller, which can be its backup."""
import subprocess
from typing import List

from .cluster import Lab, wait_for

OTHER_ADDRESS = "10.77.0.2"
BACKUP = (f"SlurmctldHost=spare({OTHER_ADDRESS})", "SlurmctldTimeout=3", "MessageTimeout=4",
          "CommunicationParameters=NoCtldInAddrAny")


def add_host(lab: Lab, name: str) -> None:
    lab.command("ip", "address", "add", f"{OTHER_ADDRESS}/16", "dev", "br0")
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{OTHER_ADDRESS} {name}\n")


def on_spare(lab: Lab, command: str) -> List[str]:
    """The backup has its own name, pid file and /var/lib."""
    return ["unshare", "--uts", "--mount", "sh", "-c",
            f"hostname spare; mount --bind {lab.dir}/spare.pid {lab.dir}/slurm/slurmctld.pid; "
            f"mount -t tmpfs none /var/lib; exec {command}"]


def start_spare(lab: Lab) -> None:
    (lab.dir / "spare.pid").touch()
    subprocess.Popen(on_spare(lab, "slurmctld -D"), stdout=subprocess.DEVNULL,
                     stderr=subprocess.DEVNULL)
    wait_for("both", lambda: lab.command("scontrol", "ping", status=None).stdout.count("UP") == 2)
