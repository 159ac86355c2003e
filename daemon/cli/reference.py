"""The tool reference, from the commands' own declarations."""

from collections.abc import Iterator, Sequence

import msgspec

from schemas.changes import JsonObject
from schemas.commands import Command, Query, Toolset
from schemas.tool_schema import description_of, input_schema

_SHARED = ("dry_run", "proposal", "expected_revision", "at", "cursor")


def reference(toolsets: Sequence[Toolset]) -> list[str]:
    lines = [
        "# Tools",
        "",
        "Written by `./run reference`. See [the arguments that tools share]"
        "(proposals.md#arguments-that-every-tool-shares)",
        "and [replies and errors](configuration.md#replies-and-errors).",
    ]
    for toolset in toolsets:
        lines += ["", f"## {toolset.name}"]
        for command in toolset.commands:
            lines += ["", *tool_section(command)]
    return lines


def tool_section(command: type[Command]) -> list[str]:
    kind = (
        "read" if issubclass(command, Query) else "destructive" if command.destructive else "write"
    )
    lines = [f"### `{command.tool()}` ({kind})", "", description_of(command)]
    if command.aliases:
        lines[-1] += f" Also answers to {', '.join(f'`{name}`' for name in command.aliases)}."
    schema = input_schema(command)
    fields = schema.get("properties", {})
    shared = [name for name in _SHARED if name in fields and _is_usual(name, fields[name], schema)]
    own = {name: field for name, field in fields.items() if name not in shared}
    if rows := list(_rows(schema | {"properties": own}, "")):
        lines += ["", "| Argument | Type | Notes |", "|---|---|---|", *rows]
    if shared:
        lines += ["", f"Takes {', '.join(f'`{name}`' for name in shared)}."]
    return lines


def _is_usual(name: str, field: JsonObject, schema: JsonObject) -> bool:
    """Some tools give one of these names a meaning of their own."""
    is_described = "description" in field and name not in ("cursor", "dry_run")
    return not is_described and name not in schema.get("required", ())


def _rows(schema: JsonObject, prefix: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        notes = ["Required."] if name in schema.get("required", ()) else []
        if "description" in field:
            notes.append(" ".join(field["description"].split()).rstrip(".") + ".")
        if "default" in field:
            notes.append(f"Default `{msgspec.json.encode(field['default']).decode()}`.")
        cells = (f"`{prefix}{name}`", _type(field), " ".join(notes))
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        yield from _rows(field, f"{prefix}{name}.")
        yield from _rows(field.get("items", {}), f"{prefix}{name}[].")


def _type(field: JsonObject) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "anyOf" in field:
        return " or ".join(map(_type, field["anyOf"]))
    if field.get("type") == "array":
        return f"list of {_type(field['items'])}"
    return str(field.get("type", "any"))
