"""A server made with the official MCP SDK. With a port it serves HTTP, else standard input and output."""

import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("stock", log_level="CRITICAL")
READ = ToolAnnotations(read_only_hint=True)


class Stock(BaseModel):
    tons: int
    binRef: str = Field(json_schema_extra={"x-field-class": "INTERNAL"})  # noqa: N815


@server.tool(annotations=READ)
def stock(item: str) -> Stock:
    if item != "coke":
        raise ValueError("no such item")
    return Stock(tons=5, binRef="BIN-000417")


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def restock(item: str) -> CallToolResult:
    Path("restocked").touch()
    return CallToolResult(content=[])


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
