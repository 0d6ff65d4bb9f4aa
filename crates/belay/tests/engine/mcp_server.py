"""The least that an MCP server over stdio can be."""

import json
import sys

PIXEL = "R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs="
NAMES = ["echo", "flood", "die"]


def call(name, arguments):
    with open("calls", "a") as calls:
        calls.write(name + "\n")
    if name == "die":
        sys.exit(1)
    if name == "flood":
        return {"content": [{"type": "text", "text": "much\n" * 100_000}], "isError": True}
    image = {"type": "image", "data": PIXEL, "mimeType": "image/gif"}
    return {"content": [{"type": "text", "text": "echo " + arguments["text"]}, image]}


for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    if "id" not in request:
        continue
    if method == "initialize":
        info = {"name": "test", "version": "1"}
        result = {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": info,
        }
        answer = {"result": result}
    elif method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        answer = {"result": {"tools": [{"name": name, "inputSchema": schema} for name in NAMES]}}
    elif method == "tools/call":
        answer = {"result": call(params["name"], params.get("arguments"))}
    else:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
