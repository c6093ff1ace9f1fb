"""What every fake's sign-in service shares."""
import datetime
import secrets
import time
from typing import Any, Callable, Dict, List, Optional, Tuple

from lab.cluster import Lab

from .server import Reply, Request

Route = Tuple[str, Callable[[], Reply]]


def iso_time(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).strftime(
        "%Y-%m-%dT%H:%M:%SZ")


class Issuer:
    FLOWS: Tuple[str, ...]

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.url = ""
        self.lifetime = 3599
        self.refusing = False
        self.tokens: Dict[str, float] = {}  # when each that the API takes expires
        self.issued = 0
        self.secrets: List[str] = []  # everything that must stay out of logs

    def credentials(self, flow: str) -> Any:
        """The `credentials` of cluster.yaml for one of FLOWS, with its files written."""
        raise NotImplementedError

    def route(self, request: Request) -> Optional[Route]:
        raise NotImplementedError

    def new_secret(self, prefix: str = "") -> str:
        """With characters that need escaping in a form."""
        self.secrets.append(f"{prefix}{secrets.token_hex(10)}+/{secrets.token_hex(8)}=")
        return self.secrets[-1]

    def issue(self, prefix: str = "") -> str:
        token = self.new_secret(prefix)
        self.tokens[token] = time.time() + self.lifetime
        self.issued += 1
        return token

    def is_good(self, token: str) -> bool:
        return self.tokens.get(token, 0) > time.time()

    def allows(self, request: Request) -> bool:
        return self.is_good(request.headers.get("authorization", "").removeprefix("Bearer "))

    def write(self, name: str, text: str) -> str:
        path = self.lab.dir / f"{secrets.token_hex(4)}-{name}"
        path.write_text(text)
        return str(self.lab.own(path))
