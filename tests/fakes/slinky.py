"""A stand-in for Slinky's operator, whose pods run real slurmds as dynamic nodes."""
import threading
import time
import traceback
from typing import Any

import yaml

from lab.cluster import wait_for
from lab.control_plane import NAMESPACE, Resource

from .kubernetes import Kubernetes
from .published import DATA

NAME = "slurm-worker"
HOSTNAME = "nodeset.slinky.slurm.net/pod-hostname"
SLURMD = ("install -m 400 -o $(stat -c %u /etc/munge) /run/key/munge.key /etc/munge; "
          "install -d -o $(stat -c %u /etc/munge) /run/munge; "
          "if [ $(id -u) = 0 ]; then runuser -u munge munged; else munged; fi; "
          "echo 10.77.0.1 ctl >>/etc/hosts; "
          "slurmd -D -Z --conf-server ctl --conf 'CPUs=16 RealMemory=1000 Feature=worker'")

# Where the published definitions are absent: just the fields that matter here.
OWN_CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodesets.slinky.slurm.net}
spec:
  group: slinky.slurm.net
  names: {kind: NodeSet, plural: nodesets}
  scope: Namespaced
  versions:
    - {name: v1alpha1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
       subresources: {status: {}, scale: {specReplicasPath: .spec.replicas,
                                          statusReplicasPath: .status.replicas}}}
"""


class Operator:
    def __init__(self, kube: Kubernetes, release: str, **spec: Any) -> None:
        self.kube, self.plane, self.lab = kube, kube.plane, kube.lab
        self.works = True
        path = DATA / f"slinky/slinky.slurm.net_nodesets-{release}.yaml"
        crd = self.plane.create(yaml.safe_load(path.read_text() if path.exists() else OWN_CRD))
        version = f"slinky.slurm.net/{crd['spec']['versions'][0]['name']}"
        sets = f"/apis/{version}/namespaces/{NAMESPACE}/nodesets"
        self.path = f"{sets}/{NAME}"
        wait_for("the CRD", lambda: bool(self.plane.call("POST", sets, {
            "apiVersion": version, "kind": "NodeSet", "metadata": {"name": NAME},
            "spec": {"controllerRef": {"name": "slurm"}, **spec}}, may_fail=True)))
        self.write_status()

    def write_status(self) -> None:
        self.plane.call("PATCH", f"{self.path}/status", {"status": {
            "selector": f"set={NAME}", "nodeSetHash": str(time.time())}})

    def replicas(self) -> int:
        return int(self.plane.call("GET", self.path)["spec"].get("replicas", 0))

    def pod(self, name: str) -> Resource:
        return {"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": f"slurm-{name}", "labels": {"set": NAME, HOSTNAME: name}},
                "spec": {"hostname": name,
                         "volumes": [{"name": "k", "secret": {"secretName": "key"}}],
                         "containers": [{"name": "slurmd", "image": "slurmd",
                                         "command": ["sh", "-c", SLURMD],
                                         "volumeMounts": [{"name": "k",
                                                           "mountPath": "/run/key"}]}]}}

    def step(self) -> None:
        """The lowest free ordinal comes first, and the highest idle one goes first."""
        pods = {machine.hostname: machine for machine in self.kube.machines.values()}
        lacking = self.replicas() - len(pods)
        if lacking > 0:
            self.plane.create(self.pod(next(f"worker-{n}" for n in range(len(pods) + 1)
                                            if f"worker-{n}" not in pods)))
        for name in sorted(pods, reverse=True) if lacking < 0 else []:
            if self.lab.command("scontrol", "delete", f"nodename={name}",
                                status=None).returncode == 0:
                self.kube.vanish(pods[name].ref)
                break

    def start(self) -> None:
        def keep_going() -> None:
            try:
                while self.works:
                    self.step()
                    time.sleep(0.2)
            except Exception:
                self.kube.violations.append(traceback.format_exc())

        threading.Thread(target=keep_going, daemon=True).start()
