"""The vendors' own clients, and moto, as independent checks. They come from conda-forge, into an
environment that `./run test` makes where micromamba is installed."""
import json
import os
from pathlib import Path
from typing import Any

import pytest

from .cluster import ORACLES, Lab

PYTHON = ORACLES / "bin/python"

needs_oracles = pytest.mark.skipif(
    not PYTHON.exists() and not os.environ.get("CI"),
    reason="this needs programs from conda-forge, and micromamba is not installed")


def run_client(lab: Lab, name: str, *arguments: Any, python: Path = PYTHON) -> Any:
    """Runs a program of tests/oracles, which takes and gives JSON."""
    script = Path(__file__).parents[1] / f"oracles/with_{name}.py"
    return json.loads(lab.command(python, script, input=json.dumps(arguments)).stdout)
