"""Fake clouds, by the `type` that cluster.yaml gives each."""
from typing import Dict, Type

from .azure import Azure
from .cloud import FakeCloud
from .ec2 import Ec2
from .gce import Gce

FAKES: Dict[str, Type[FakeCloud]] = {"gce": Gce, "ec2": Ec2, "azure": Azure}
