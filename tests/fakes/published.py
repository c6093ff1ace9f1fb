"""Where the vendors' published schemas and recorded replies are, if this checkout has them."""
import os
from pathlib import Path

from lab.cluster import ROOT

DATA = Path(os.environ.get("LAB_DATA", ROOT.parent / "shared/data"))
