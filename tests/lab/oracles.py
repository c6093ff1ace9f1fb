"""The vendors' own clients, and moto, as independent checks. They come from conda-forge, into an
environment that `./run test` makes where micromamba is installed."""
import os
from pathlib import Path

import pytest

ORACLES = Path(os.environ.get("LAB_ORACLES", "/absent"))
PYTHON = ORACLES / "bin/python"

needs_oracles = pytest.mark.skipif(
    not PYTHON.exists() and not os.environ.get("CI"),
    reason="the vendors' clients come from conda-forge, and micromamba is not installed")
