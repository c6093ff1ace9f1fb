"""./run bench: what the programs cost, against a real slurmctld and the loopback fakes."""
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, Dict

from fakes import FAKES
from lab.cluster import Lab
from lab.isolation import isolated

from . import costs, inputs, resuming, syncing, waiting

TRIALS: Dict[str, Callable[[Lab], None]] = {
    "resume-one": resuming.one_node,
    **{f"resume-{kind}": partial(resuming.a_thousand, kind=kind) for kind in FAKES},
    "defined": resuming.one_among_many,
    **{f"sync-{kind}": partial(syncing.idle_pass, kind=kind) for kind in FAKES},
    "rate-limits": resuming.under_rate_limits,
    "fast-start": partial(waiting.registered_to_running, fast_start=True),
    "stock-start": partial(waiting.registered_to_running, fast_start=False),
    "crowd": waiting.among_a_thousand_jobs,
    "fallback": waiting.refusal_to_next_request,
    "move": waiting.refusal_to_other_nodes,
    "history": inputs.a_million_launches,
    "limits": inputs.past_the_limits,
}


def measure(name: str) -> bool:
    lab = Lab(Path(tempfile.mkdtemp(prefix="slurmburst-bench-", dir="/tmp")))

    def run() -> None:
        lab.open()
        TRIALS[name](lab)
        assert not costs.misses, f"{name} missed a target"
    failure = isolated(run)
    shutil.rmtree(lab.dir)
    print(failure or "", end="", file=sys.stderr)
    return not failure


if __name__ == "__main__":
    for unknown in set(sys.argv[1:]) - set(TRIALS):
        sys.exit(f'there is no trial "{unknown}"; choose from {", ".join(TRIALS)}')
    sys.exit(not all([measure(name) for name in sys.argv[1:] or TRIALS]))
