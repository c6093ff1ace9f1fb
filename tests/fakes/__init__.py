"""Fake clouds, by the `type` that cluster.yaml gives each."""
from typing import Dict, Type

from .cloud import FakeCloud
from .gce import Gce

FAKES: Dict[str, Type[FakeCloud]] = {"gce": Gce}
