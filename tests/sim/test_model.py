"""The simulator's model of Slurm, against a real slurmctld: each state meets each update."""
import pwd
import subprocess

from lab.cluster import BUILD, wait_for
from lab.scenes import SMALL

STARTS = ["", "down", "drain", "power_up", "submit", "power_up down", "power_down",
          "down power_down", "power_up register", "submit register", "power_up register down",
          "power_up register drain"]
UPDATES = ["down", "drain", "idle", "resume", "power_up", "power_down", "power_down_asap",
           "power_down_force", "register"]


def flags(text):
    """When a node counts as responding, and when its last job has cleaned up, are not modelled."""
    return set(text.replace("mixed", "allocated").split("+")) - {"not_responding", "completing"}


def compare(lab, scripts, **timeouts):
    def play(node, step):
        if step == "submit":
            lab.submit("sleep 600", "-w", node)
        elif step == "register":
            # The pause is for Slurm, which ignores a boot in the second of its request.
            subprocess.Popen(["sh", "-c", f"sleep 1.1; exec slurmd -D -b -N {node}"],
                             user=lab.user, group=pwd.getpwnam(lab.user).pw_gid,
                             stderr=subprocess.DEVNULL)
        elif not step.isdigit():
            reason = ["reason=r"] if step in ("down", "drain") else []
            return not lab.command("scontrol", "update", f"nodename={node}", f"state={step}",
                                   *reason, status=None).returncode
        return True

    def differences():
        real = dict(row.split() for row in lab.out(
            "sinfo", "-hN", "-p", "main", "-O", "NodeList: ,StateComplete:").splitlines())
        return [f"{' '.join(done[node])}: {verdicts[node]} {real[node]}, but the model has {line}"
                for node, line in zip(nodes, model)
                if (verdicts[node], flags(real[node])) != (line.split()[0], flags(line.split()[1]))]

    for name in ("resume", "suspend"):
        (lab.bin / name).unlink()
        (lab.bin / name).symlink_to("/bin/true")
    lab.start(clouds={"here": {"type": "local"}}, timeouts=timeouts,
              nodesets={"n": {"max": len(scripts), "shape": SMALL}})
    nodes = {f"n-{number + 1}": script.split() for number, script in enumerate(scripts)}
    done, verdicts = {node: [] for node in nodes}, dict.fromkeys(nodes, "accepted")
    for turn in range(max(map(len, nodes.values()))):
        for node, steps in nodes.items():
            for step in steps[turn:turn + 1]:
                verdicts[node] = "accepted" if play(node, step) else "refused"
                done[node].append(step)
        model = lab.command(BUILD / "tests/sim", "--script", input="".join(
            " ".join(done[node]) + "\n" for node in nodes)).stdout.splitlines()
        try:
            wait_for("Slurm to agree", lambda: not differences(), 40)
        except TimeoutError:
            raise AssertionError("\n".join(differences())) from None


def test_updates(lab):
    compare(lab, [f"{start} {update}" for start in STARTS for update in UPDATES
                  if start.count("register") + (update == "register") < 2],
            resume="1h", suspend="1h")


def test_timers(lab):
    """A number waits for the model's timer, and the real one is shorter than our patience."""
    compare(lab, ["0 power_up 120", "0 submit 120", "power_up drain 120",
                  "power_up power_down 120", "0 power_down 5", "down power_down 5",
                  "drain power_down 5"], resume="25s", suspend="15s")
