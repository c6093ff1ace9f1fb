"""Microsoft's token and managed identity endpoints, as the Azure fake serves them."""
import base64
import time
from functools import partial
from typing import Any, Optional

from cryptography.hazmat.primitives import hashes, serialization

from lab.cluster import Lab

from .issuer import Issuer, Route
from .keys import account_key, certificate, pem, read_jwt
from .server import Reply, Request

TENANT, CLIENT = "lab.example", "00000000-0000-4000-8000-000000000001"
TOKEN_PATH = f"/{TENANT}/oauth2/v2.0/token"
ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class AzureAuth(Issuer):
    FLOWS = ("secret", "certificate", "federated", "instance")

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.audience = "https://management.azure.com"
        self.secret, self.federated = self.new_secret("~"), self.new_secret()
        self.key = account_key()
        self.certificate = certificate(self.key)

    def credentials(self, flow: str) -> Any:
        if flow == "instance":
            return {"instance": True, "client_id": CLIENT, "metadata_endpoint": self.url}
        both = self.certificate.public_bytes(serialization.Encoding.PEM).decode() + pem(self.key)
        key, text = {"secret": ("secret_file", self.secret + "\n"),
                     "certificate": ("certificate_file", both),
                     "federated": ("token_file", self.federated)}[flow]
        return {"tenant": TENANT, "client_id": CLIENT, "authority": self.url,
                key: self.write(key, text)}

    def route(self, request: Request) -> Optional[Route]:
        handler = {TOKEN_PATH: self.grant,
                   f"/{TENANT}/v2.0/.well-known/openid-configuration": self.discovery,
                   "/metadata/identity/oauth2/token": self.managed}.get(request.path)
        return ("token", partial(handler, request)) if handler else None

    def discovery(self, request: Request) -> Reply:
        return Reply(200, {"token_endpoint": self.url + TOKEN_PATH,
                           "issuer": f"{self.url}/{TENANT}/v2.0",
                           "authorization_endpoint": f"{self.url}/{TENANT}/oauth2/v2.0/authorize"})

    def _is_signed(self, assertion: str) -> bool:
        self.secrets.append(assertion)
        header, claims = read_jwt(assertion, self.key.public_key()) or ({}, {})
        thumbprint = base64.urlsafe_b64encode(self.certificate.fingerprint(hashes.SHA1()))
        return bool(claims and header["x5t"].rstrip("=") == thumbprint.decode().rstrip("=")
                    and (claims["aud"], claims["iss"], claims["sub"])
                    == (self.url + TOKEN_PATH, CLIENT, CLIENT) and claims["jti"]
                    and claims.get("nbf", 0) - 300 <= time.time() < claims["exp"])

    def grant(self, request: Request) -> Reply:
        form = request.form
        assertion = form.get("client_assertion", "")
        proven = form.get("client_secret") == self.secret or \
            form.get("client_assertion_type") == ASSERTION and \
            (assertion == self.federated or self._is_signed(assertion))
        if self.refusing or not proven or (form["grant_type"], form["client_id"], form["scope"]) \
                != ("client_credentials", CLIENT, self.audience + "/.default"):
            return Reply(401, {"error": "invalid_client", "error_codes": [7000215],
                               "error_description": "AADSTS7000215: Invalid client.\r\nTrace: 1"})
        return Reply(200, {"token_type": "Bearer", "expires_in": self.lifetime,
                           "access_token": self.issue("eyJ")})

    def managed(self, request: Request) -> Reply:
        if self.refusing or request.headers.get("metadata") != "true" or request.query != {
                "api-version": "2018-02-01", "resource": self.audience, "client_id": CLIENT}:
            return Reply(400, {"error": "invalid_request", "error_description": "No identity"})
        return Reply(200, {"expires_in": str(self.lifetime), "access_token": self.issue("eyJ")})
