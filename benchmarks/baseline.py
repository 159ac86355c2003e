"""The baseline: an echo tool on the bare MCP SDK."""

import json

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="echo", input_schema={"type": "object"})])


async def echo(context, params):
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(params.arguments))])


async def serve(call_tool):
    server = Server("baseline", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(serve, echo)
