"""A server built on the official Python package, for peers.rs."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("peer")


class Box(BaseModel):
    width: int
    height: int


@server.tool()
def area(box: Box) -> int:
    """The area of a box."""
    return box.width * box.height


@server.tool()
def protocol(context: Context) -> str:
    """The protocol version of this request."""
    return str(context.protocol_version)


@server.tool()
async def grow(context: Context) -> str:
    """Adds a tool."""
    server.add_tool(lambda: "green", name="sprout")
    await context.notify_tools_changed()
    return "grown"


if "--http" in sys.argv:
    server.run("streamable-http", port=int(os.environ["PORT"]))
else:
    server.run()
