"""Google's token, STS, IAM credentials and metadata endpoints, as the GCE fake serves them."""
import json
import time
from functools import partial
from typing import Any, Dict, Optional

from lab.cluster import Lab

from .issuer import Issuer, Route, iso_time
from .keys import account_key, pem, read_jwt
from .server import Reply, Request

EMAIL = "burst@lab-project.iam.gserviceaccount.com"
SCOPE = "https://www.googleapis.com/auth/cloud-platform"
AUDIENCE = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/x"
IMPERSONATION = f"/v1/projects/-/serviceAccounts/{EMAIL}:generateAccessToken"
OAUTH = "urn:ietf:params:oauth"


def invalid_grant(why: str) -> Reply:
    return Reply(400, {"error": "invalid_grant", "error_description": why})


class GoogleAuth(Issuer):
    FLOWS = ("service-account", "user", "federation", "federation-by-url-as-account",
             "impersonation", "impersonation-file", "instance")

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.key = account_key()
        self.user = {"client_id": "1.apps", "client_secret": self.new_secret(),
                     "refresh_token": self.new_secret()}
        self.subject = self.new_secret()
        self.only_impersonates = False  # whoever signs in may do nothing but act as EMAIL
        self.middle_tokens = {""}

    def _file(self, flow: str) -> Dict[str, Any]:
        user = {"type": "authorized_user", **self.user, "token_uri": f"{self.url}/token"}
        external = {"type": "external_account", "audience": AUDIENCE,
                    "subject_token_type": f"{OAUTH}:token-type:jwt",
                    "token_url": f"{self.url}/v1/token"}
        as_account = {"service_account_impersonation_url": self.url + IMPERSONATION}
        if flow == "service-account":
            return {"type": "service_account", "private_key_id": "key-1", "client_email": EMAIL,
                    "private_key": pem(self.key), "token_uri": f"{self.url}/token"}
        if flow == "federation":
            return {**external, "credential_source": {"file": self.write("oidc", self.subject)}}
        if flow == "federation-by-url-as-account":
            return {**external, **as_account, "credential_source": {
                "url": f"{self.url}/subject", "headers": {"Metadata": "True"},
                "format": {"type": "json", "subject_token_field_name": "id.token"}}}
        if flow == "impersonation-file":
            return {"type": "impersonated_service_account", **as_account,
                    "source_credentials": user}
        return user

    def credentials(self, flow: str) -> Any:
        self.only_impersonates = "impersonation" in flow or "as-account" in flow
        if flow == "instance":
            return {"instance": True, "metadata_endpoint": self.url}
        file = {"file": self.write("gce.json", json.dumps(self._file(flow)))}
        if flow == "impersonation":
            return {**file, "impersonate": EMAIL, "iam_endpoint": self.url}
        return file

    def route(self, request: Request) -> Optional[Route]:
        handler = {"/token": self.grant, "/v1/token": self.exchange, "/subject": self.give_subject,
                   "/computeMetadata/v1/instance/service-accounts/default/token": self.metadata,
                   IMPERSONATION: self.impersonate}.get(request.path)
        return ("token", partial(handler, request)) if handler else None

    def _answer(self) -> Reply:
        if self.refusing:
            return invalid_grant("The account is disabled.")
        token = self.new_secret("ya29.") if self.only_impersonates else self.issue("ya29.")
        self.middle_tokens.add(token)
        return Reply(200, {"access_token": token, "expires_in": self.lifetime,
                           "token_type": "Bearer"})

    def grant(self, request: Request) -> Reply:
        form = request.form
        if form.get("grant_type") == "refresh_token":
            return self._answer() if form.items() >= self.user.items() else invalid_grant("Bad")
        if form.get("grant_type") != f"{OAUTH}:grant-type:jwt-bearer":
            return Reply(400, {"error": "unsupported_grant_type"})
        self.secrets.append(form["assertion"])
        signed = read_jwt(form["assertion"], self.key.public_key())
        if not signed or signed[0].get("kid") != "key-1":
            return invalid_grant("Invalid JWT Signature.")
        claims = signed[1]
        if (claims["iss"], claims["aud"]) != (EMAIL, "https://oauth2.googleapis.com/token") or \
                SCOPE not in claims["scope"].split():
            return invalid_grant("Invalid JWT: wrong issuer, audience or scope.")
        if not claims["iat"] - 300 <= time.time() < claims["exp"] <= claims["iat"] + 3600:
            return invalid_grant("Invalid JWT: Token must be a short-lived token.")
        return self._answer()

    def give_subject(self, request: Request) -> Reply:
        return Reply(200, {"id.token": self.subject}) if "metadata" in request.headers \
            else Reply(400)

    def exchange(self, request: Request) -> Reply:
        wanted = {"grant_type": f"{OAUTH}:grant-type:token-exchange", "audience": AUDIENCE,
                  "requested_token_type": f"{OAUTH}:token-type:access_token",
                  "subject_token": self.subject, "subject_token_type": f"{OAUTH}:token-type:jwt"}
        return self._answer() if request.form.items() >= wanted.items() and \
            request.form.get("scope") else invalid_grant("The subject token is not valid.")

    def impersonate(self, request: Request) -> Reply:
        token = request.headers.get("authorization", "-").removeprefix("Bearer ")
        if token not in self.middle_tokens or SCOPE not in request.json["scope"]:
            return Reply(403, {"error": {"code": 403, "status": "PERMISSION_DENIED",
                                         "message": "Permission denied on resource."}})
        token = self.issue("ya29.")
        return Reply(200, {"accessToken": token, "expireTime": iso_time(self.tokens[token])})

    def metadata(self, request: Request) -> Reply:
        if request.headers.get("metadata-flavor") != "Google":
            return Reply(403, "Missing Metadata-Flavor:Google header.")
        return Reply(404, "no service account") if self.refusing else self._answer()
