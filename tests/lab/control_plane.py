"""A real etcd, kube-apiserver and kube-scheduler, on loopback."""
import http.client
import json
import ssl
import subprocess
from typing import Any, Dict, List, Optional, Tuple

import yaml

from fakes.keys import account_key, pem

from .cluster import ORACLES, ROOT, Lab, wait_for

Resource = Dict[str, Any]
SERVER = "https://127.0.0.1:6443"
NAMESPACE = "slurm"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
EVERYWHERE = ("Node", "Namespace", "CustomResourceDefinition", "FlowSchema",
              "PriorityLevelConfiguration", "ClusterRoleBinding")


class ControlPlane:
    def __init__(self, lab: Lab, *options: str) -> None:
        self.lab, self.dir = lab, lab.dir / "kubernetes"
        self.dir.mkdir()
        (self.dir / "sa.key").write_text(pem(account_key()))
        (self.dir / "tokens.csv").write_text("admin,admin,1,system:masters\n")
        self.spawn("etcd", "--data-dir=/run/etcd", "--listen-client-urls=http://127.0.0.1:2379",
                   "--advertise-client-urls=http://127.0.0.1:2379",
                   "--listen-peer-urls=http://127.0.0.1:2380")
        self.spawn("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=.",
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                   "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
                   "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
                   "--service-account-issuer=https://test.invalid", "--token-auth-file=tokens.csv",
                   "--authorization-mode=RBAC", "--allow-privileged=true",
                   "--kubelet-preferred-address-types=InternalIP",
                   "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", *options)
        self.ca_file = self.dir / "apiserver.crt"
        self.tls: Optional[ssl.SSLContext] = None
        wait_for("the API server", self.is_ready, 180)
        self.spawn("kube-scheduler", f"--kubeconfig={self.kubeconfig('admin', {'token': 'admin'})}",
                   "--leader-elect=false", "--secure-port=0")
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})

    def spawn(self, program: str, *arguments: str) -> None:
        with open(self.dir / f"{program}.log", "w") as log:
            subprocess.Popen([ORACLES / "bin" / program, *arguments], cwd=self.dir, stdout=log,
                             stderr=log, env={"GOGC": "400"})

    def is_ready(self) -> bool:
        try:
            self.tls = ssl.create_default_context(cafile=self.ca_file)
            return self.send("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def kubeconfig(self, name: str, user: Resource, **cluster: Any) -> str:
        path = self.dir / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump({
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {
                "server": SERVER, **(cluster or {"certificate-authority": self.ca_file.name})}}],
            "users": [{"name": "u", "user": user}]}))
        return str(self.lab.own(path))

    def send(self, method: str, target: str, body: bytes = b"",
             headers: Optional[Dict[str, str]] = None) -> Tuple[int, bytes, Dict[str, str]]:
        connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=self.tls, timeout=60)
        try:
            connection.request(method, target, body, headers or {"Authorization": "Bearer admin"})
            reply = connection.getresponse()
            return reply.status, reply.read(), dict(reply.getheaders())
        finally:
            connection.close()

    def call(self, method: str, target: str, body: Any = None, may_fail: bool = False) -> Any:
        """As the cluster's administrator."""
        status, text, _ = self.send(method, target, json.dumps(body).encode() if body else b"", {
            "Authorization": "Bearer admin",
            "Content-Type": f"application/{'merge-patch+' if method == 'PATCH' else ''}json"})
        assert status < 300 or may_fail, text
        return json.loads(text) if status < 300 else None

    def create(self, resource: Resource) -> Resource:
        version, kind = resource["apiVersion"], resource["kind"]
        space = "" if kind in EVERYWHERE else f"/namespaces/{NAMESPACE}"
        made: Resource = self.call(
            "POST", f"/{'apis' if '/' in version else 'api'}/{version}{space}/{kind.lower()}s"
            "?fieldValidation=Strict", resource)
        return made

    def grant(self, role: str) -> str:
        """Applies one of the Roles that we ship, and gives a token that has only its rights."""
        for resource in yaml.safe_load_all((ROOT / "conf/kubernetes/role.yaml").read_text()):
            if resource["metadata"]["name"] in ("slurmburst", role):
                self.create(resource)
        token = self.new_token()
        wait_for("the Role to count", lambda: self.send(
            "GET", PODS, headers={"Authorization": f"Bearer {token}"})[0] == 200)
        return token

    def new_token(self) -> str:
        return str(self.call("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/slurmburst"
                             "/token", {"spec": {"expirationSeconds": 3600}})["status"]["token"])

    def pods(self) -> List[Resource]:
        return list(self.call("GET", PODS)["items"])
