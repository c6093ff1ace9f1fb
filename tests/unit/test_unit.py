"""Runs each C unit test program."""
import os
import subprocess
from pathlib import Path

import pytest

from lab.cluster import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(p.stem for p in Path(__file__).parent.glob("test_*.c")))
def test_program(name, tmp_path):
    result = subprocess.run([BUILD / "tests" / name], capture_output=True, text=True,
                            env={**os.environ, "TMPDIR": str(tmp_path)})
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    assert "\nok 1 " in result.stdout


@pytest.mark.parametrize("seeds", sorted((ROOT / "tests/fuzz/seeds").iterdir()),
                         ids=lambda path: path.name)
def test_fuzzer_on_its_seeds(seeds):
    subprocess.run([BUILD / "tests" / f"fuzz_{seeds.name}", *seeds.iterdir()], check=True)
