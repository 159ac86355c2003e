"""A command's JSON Schema in the plain form that every MCP client accepts.

Clients variously refuse references, tuples, and arrays without `items`, and each word costs the
agent tokens in every conversation.
"""

import inspect

import msgspec

from schemas.changes import JsonObject
from schemas.commands import Command

_LEFT_OUT = {"$ref", "$defs", "title", "discriminator", "additionalProperties", "propertyNames"}


def description_of(command: type[Command]) -> str:
    return " ".join(inspect.cleandoc(command.__doc__ or "").split())


def input_schema(command: type[Command]) -> JsonObject:
    schema = msgspec.json.schema(command)
    plain = _plain(schema, schema["$defs"])
    plain.pop("description", None)
    return plain


def _plain(node: JsonObject, definitions: JsonObject) -> JsonObject:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    plain = {key: value for key, value in node.items() if key not in _LEFT_OUT}

    if "anyOf" in plain:
        options = [_plain(o, definitions) for o in plain.pop("anyOf") if o.get("type") != "null"]
        plain = (options[0] if len(options) == 1 else {"anyOf": options}) | plain
    if "properties" in node:
        plain["properties"] = {k: _plain(v, definitions) for k, v in node["properties"].items()}
    if node.get("type") == "array":
        items = plain.pop("prefixItems", None) or [node.get("items") or {}]
        alike = all(item == items[0] for item in items)
        plain["items"] = _plain(items[0], definitions) if alike else {}
    if "enum" in plain and all(isinstance(value, str) for value in plain["enum"]):
        plain["type"] = "string"

    default = plain.get("default")
    if default is None or default is False or default in ("", [], (), {}):
        plain.pop("default", None)
    if not plain.get("required"):
        plain.pop("required", None)
    return plain
