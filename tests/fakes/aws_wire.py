"""The Query protocol: forms as trees, XML replies, errors and signatures."""
import hashlib
import hmac
import re
from typing import Any, Dict
from xml.sax.saxutils import escape

from .server import Refusal, Reply, Request

XML = {"Content-Type": "text/xml;charset=UTF-8"}


def tree(form: Dict[str, str]) -> Dict[str, Any]:
    def lists(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if all(name.isdigit() for name in node):
            return [lists(node[str(number + 1)]) for number in range(len(node))]
        return {name: lists(value) for name, value in node.items()}

    root: Dict[str, Any] = {}
    for name, value in form.items():
        *parents, leaf = name.split(".")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    return {name: lists(value) for name, value in root.items()}


def elements(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(f"<{name}>{elements(child)}</{name}>\n" if child not in ([], "") else
                       f"<{name}/>" for name, child in value.items() if child is not None)
    if isinstance(value, list):
        return "".join(f"<item>{elements(item)}</item>" for item in value)
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def answer(action: str, members: Dict[str, Any]) -> Reply:
    return Reply(200, f'<?xml version="1.0" encoding="UTF-8"?>\n<{action}Response xmlns='
                      f'"http://ec2.amazonaws.com/doc/2016-11-15/">\n<requestId>1</requestId>'
                      f"{elements(members)}</{action}Response>", XML)


def error(status: int, code: str, message: str) -> Reply:
    return Reply(status, elements({"Response": {
        "Errors": {"Error": {"Code": code, "Message": message}}, "RequestID": "1"}}), XML)


def refuse(code: str, message: str) -> Refusal:
    return Refusal(error(400, code, message))


def sts_error(status: int, code: str, message: str) -> Reply:
    return Reply(status, elements({"ErrorResponse": {
        "Error": {"Type": "Sender", "Code": code, "Message": message}}}), XML)


def signer_of(request: Request) -> str:
    found = re.search(r"Credential=([^/]+)/", request.headers.get("authorization", ""))
    return found[1] if found else ""


def is_signed(request: Request, secret: str, region: str, service: str) -> bool:
    def digest(data: bytes) -> str:
        return hashlib.sha256(data).hexdigest()

    stamp = request.headers.get("x-amz-date", "")
    scope = f"{stamp[:8]}/{region}/{service}/aws4_request"
    found = re.fullmatch(rf"AWS4-HMAC-SHA256 Credential=\w+/{scope}, ?SignedHeaders=(.+), ?"
                         r"Signature=(\w+)", request.headers["authorization"])
    if not found or not {"host", "x-amz-date"} <= set(found[1].split(";")):
        return False
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in found[1].split(";"))
    canonical = "\n".join([request.method, request.path, "", headers, found[1],
                           digest(request.body)])
    key = f"AWS4{secret}".encode()
    for text in (*scope.split("/"),
                 f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{digest(canonical.encode())}"):
        key = hmac.digest(key, text.encode(), "sha256")
    return key.hex() == found[2]
