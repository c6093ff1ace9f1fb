"""Google's token endpoint, as the GCE fake serves it."""
import json
import secrets
import time
from pathlib import Path
from typing import Dict

from .keys import new_key, pem, read_jwt
from .server import Reply, Request

EMAIL = "burst@lab-project.iam.gserviceaccount.com"
SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def invalid_grant(why: str) -> Reply:
    return Reply(400, {"error": "invalid_grant", "error_description": why})


class GoogleAuth:
    def __init__(self) -> None:
        self.key = new_key()
        self.lifetime = 3599
        self.tokens: Dict[str, float] = {}  # when each expires

    def write_key(self, path: Path, url: str) -> Path:
        path.write_text(json.dumps({
            "type": "service_account", "project_id": "lab-project", "private_key_id": "key-1",
            "private_key": pem(self.key), "client_email": EMAIL, "token_uri": f"{url}/token"}))
        return path

    def grant(self, request: Request) -> Reply:
        if request.form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            return Reply(400, {"error": "unsupported_grant_type"})
        signed = read_jwt(request.form.get("assertion", ""), self.key.public_key())
        if not signed or signed[0].get("kid") != "key-1":
            return invalid_grant("Invalid JWT Signature.")
        claims = signed[1]
        if (claims["iss"], claims["aud"]) != (EMAIL, "https://oauth2.googleapis.com/token") or \
                SCOPE not in claims["scope"].split():
            return invalid_grant("Invalid JWT: wrong issuer, audience or scope.")
        if not claims["iat"] - 300 <= time.time() < claims["exp"] <= claims["iat"] + 3600:
            return invalid_grant("Invalid JWT: Token must be a short-lived token.")
        token = "ya29." + secrets.token_urlsafe(24)
        self.tokens[token] = time.time() + self.lifetime
        return Reply(200, {"access_token": token, "expires_in": self.lifetime,
                           "token_type": "Bearer"})

    def allows(self, request: Request) -> bool:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        return self.tokens.get(token, 0) > time.time()
