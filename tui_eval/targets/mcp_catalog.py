"""The catalog of an MCP server's tools."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import ValidationError

from tui_eval.model.config import Catalog, ToolEntry
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json, fingerprint

if TYPE_CHECKING:
    from mcp import Client


async def list_tools(client: "Client") -> Catalog:
    listed = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        listed += [tool.model_dump(mode="json", exclude_none=True) for tool in page.tools]
        if not (cursor := page.next_cursor):
            break
    return Catalog(
        {tool["name"]: _entry(tool) for tool in listed}, fingerprint({tool["name"]: tool for tool in listed})
    )


def _hinted_effect(hints: Json) -> Literal["read", "write"] | None:
    if hints.get("read_only_hint"):
        return "read"
    # A tool that says it is not destructive still writes: it only adds.
    if "read_only_hint" in hints or "destructive_hint" in hints:
        return "write"
    return None


def _entry(tool: Json) -> ToolEntry:
    fields = dict(_field_classes([tool.get("input_schema"), tool.get("output_schema")]))
    try:
        return ToolEntry(
            effect=_hinted_effect(tool.get("annotations", {})),
            fields=fields | tool.get("meta", {}).get("tui-eval/fields", {}),
            result_schema=tool.get("output_schema"),
        )
    except ValidationError:
        raise FaultError("bad_reply", f"{tool['name']} declares an unknown field class") from None


def _field_classes(schema: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(schema, list):
        schema = dict(enumerate(schema))
    for name, part in schema.items() if isinstance(schema, dict) else ():
        if isinstance(part, dict) and "x-field-class" in part:
            yield str(name), part["x-field-class"]
        yield from _field_classes(part)
