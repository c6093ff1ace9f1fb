"""Checks a machine's body against Microsoft's published schema. That allows unknown members and
template expressions, and this allows neither."""
import json
from typing import Any, Dict, Iterator, List

from .gce_schema import TYPES
from .published import DATA

DOCUMENT = DATA / "schemas/Microsoft.Compute-2024-11-01.json"


class VmSchema:
    def __init__(self) -> None:
        self.document = json.loads(DOCUMENT.read_text(encoding="utf-8-sig"))

    def _walk(self, schema: Dict[str, Any], value: Any, at: str) -> Iterator[str]:
        while "oneOf" in schema or "$ref" in schema:
            schema = schema["oneOf"][0] if "oneOf" in schema else \
                self.document["definitions"][schema["$ref"].rpartition("/")[2]]
        kind = schema.get("type")
        if kind in TYPES and type(value) not in TYPES[kind]:
            yield f"{at} is no {kind}"
        elif kind == "array":
            for item in value:
                yield from self._walk(schema["items"], item, at + "[]")
        elif kind == "object":
            yield from (f"{at}.{name} is missing" for name in schema.get("required", [])
                        if name not in value)
            for name, item in value.items():
                member = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
                yield from self._walk(member, item, f"{at}.{name}") if member \
                    else [f"{at}.{name} is unknown"]
        elif value not in schema.get("enum", [value]) and not at.endswith("vmSize"):  # a stale list
            yield f"{at} may not be {value!r}"

    def faults(self, body: Dict[str, Any]) -> List[str]:
        schema = self.document["resourceDefinitions"]["virtualMachines"]
        given = {name: schema["properties"][name]["enum"][0] for name in ("type", "apiVersion")}
        return list(self._walk(schema, {"name": "n", **given, **body}, "vm"))
