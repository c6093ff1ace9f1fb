"""AWS's keys, STS, and the instance and container credential services."""
import secrets
from functools import partial
from typing import Any, Dict, Optional

from lab.cluster import Lab

from .aws_wire import XML, elements, error, is_signed, signer_of, sts_error
from .issuer import Issuer, Route, iso_time
from .server import Refusal, Reply, Request

REGION = "eu-west-1"
ROLE = "arn:aws:iam::123456789012:role/burst"
ROLES = "/latest/meta-data/iam/security-credentials/"


class AwsAuth(Issuer):
    FLOWS = ("process", "role", "role-in-profile", "role-from-instance", "web-identity",
             "web-identity-in-profile", "container", "instance")

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.key_id, self.key_secret = "AKIALAB", self.new_secret()
        self.keys = {self.key_id: (self.key_secret, "")}  # each one's secret and session token
        self.only_assumes = False  # whoever signs in may do nothing but assume ROLE
        self.assumed = {""}
        self.identity, self.container_token, self.imds_token = (self.new_secret() for _ in "abc")

    def credentials(self, flow: str) -> Any:
        self.only_assumes = flow.startswith("role")
        key = f"aws_access_key_id = {self.key_id}\naws_secret_access_key={self.key_secret}\n"
        oidc = self.write("oidc", self.identity + "\n")
        role = f"role_arn = {ROLE}\nexternal_id = lab\n"

        def profile(text: str) -> Dict[str, Any]:
            return {"profile": "burst", "file": [
                self.write("credentials", f"# keys\n[base]\n{key}"),
                self.write("config", f"[profile burst]\ns3 =\n  role_arn = not ours\n{text}")]}

        process = f"curl -fsS --cacert {self.lab.dir}/ca.pem '{self.url}/process'"
        return {"sts_endpoint": self.url, **{
            "key": {"file": self.write("credentials", f"[default]\n{key}")},
            "process": profile(f"credential_process = {process}\n"),
            "role": {**profile(key), "role_arn": ROLE, "external_id": "lab"},
            "role-in-profile": profile(f"{role}source_profile = base\n"),
            "role-from-instance": {**profile(f"{role}credential_source = Ec2InstanceMetadata"),
                                   "metadata_endpoint": self.url},
            "web-identity": {"web_identity_token_file": oidc, "role_arn": ROLE},
            "web-identity-in-profile": profile(f"{role}web_identity_token_file = {oidc}\n"),
            "container": {"container": f"{self.url}/container",
                          "container_token_file": self.write("token", self.container_token)},
            "instance": {"instance": True, "metadata_endpoint": self.url},
        }[flow]}

    def check(self, request: Request, service: str, region: str = REGION) -> None:
        secret, token = self.keys.get(signer_of(request), ("", ""))
        if not secret or not is_signed(request, secret, region, service) or \
                request.headers.get("x-amz-security-token", "") != token:
            raise Refusal(error(401, "AuthFailure", "AWS was not able to validate the provided "
                                                    "access credentials"))
        if service == "ec2" and self.only_assumes and (not token or token not in self.assumed):
            raise Refusal(error(403, "UnauthorizedOperation", "You are not authorized"))
        if service == "ec2" and token and not self.is_good(token):
            raise Refusal(error(400, "RequestExpired", "Request has expired."))

    def _new_key(self, token_name: str, final: bool) -> Dict[str, Any]:
        key_id, secret = "ASIA" + secrets.token_hex(8).upper(), self.new_secret()
        token = self.issue("IQoJ") if final else self.new_secret("IQoJ")
        self.keys[key_id] = (secret, token)
        return {"AccessKeyId": key_id, "SecretAccessKey": secret, token_name: token,
                "Expiration": iso_time(self.tokens.get(token, 4e9))}

    def route(self, request: Request) -> Optional[Route]:
        if request.path != "/":
            return "token", partial(self.local_service, request)
        if request.form.get("Action", "").startswith("AssumeRole"):
            return "token", partial(self.sts, request)
        return None

    def sts(self, request: Request) -> Reply:
        form = request.form
        if form["Action"] == "AssumeRole":
            self.check(request, "sts")
        allowed = form.get("ExternalId") == "lab" if form["Action"] == "AssumeRole" else \
            form.get("WebIdentityToken") == self.identity and "ExternalId" not in form
        if self.refusing or not allowed or form["RoleArn"] != ROLE or not form["RoleSessionName"]:
            return sts_error(403, "AccessDenied", "Not authorized to perform sts:AssumeRole")
        key = self._new_key("SessionToken", True)
        self.assumed.add(key["SessionToken"])
        return Reply(200, elements({form["Action"] + "Response": {
            form["Action"] + "Result": {"Credentials": key}}}), XML)

    def local_service(self, request: Request) -> Reply:
        headers = request.headers
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return Reply(200, self.imds_token) if "content-length" in headers and \
                1 <= int(headers.get("x-aws-ec2-metadata-token-ttl-seconds", 0)) <= 21600 \
                else Reply(400)
        if request.path.startswith(ROLES) and \
                headers.get("x-aws-ec2-metadata-token") != self.imds_token or \
                request.path == "/container" and \
                headers.get("authorization") != self.container_token:
            return Reply(401)
        if self.refusing or request.path not in (ROLES, ROLES + "node", "/container", "/process"):
            return Reply(404)
        if request.path == ROLES:
            return Reply(200, "node")
        if request.path == "/process":
            return Reply(200, {"Version": 1, **self._new_key("SessionToken", True)})
        return Reply(200, {"Code": "Success", **self._new_key("Token", not self.only_assumes)})
