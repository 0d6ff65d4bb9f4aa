"""An MCP server on stdio with very many tools: python3 mcp_server.py COUNT"""

import json
import sys


def answer(method: str, params: dict[str, object]) -> dict[str, object]:
    match method:
        case "initialize":
            about = {"serverInfo": {"name": "big", "version": "1"}, "capabilities": {"tools": {}}}
            return {"result": {"protocolVersion": params["protocolVersion"], **about}}
        case "tools/list":
            field = {"type": "string", "description": "What this field means. " * 4}
            schema = {"type": "object", "properties": {f"field_{n}": field for n in range(10)}}
            tools = [
                {
                    "name": f"tool_{n}",
                    "description": f"Does thing {n}. " * 20,
                    "inputSchema": schema,
                }
                for n in range(int(sys.argv[1]))
            ]
            return {"result": {"tools": tools}}
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": f"ran {params['name']}"}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            response = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
