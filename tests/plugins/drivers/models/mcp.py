"""The source of an MCP server whose one tool says where it runs, and what it can reach."""

SERVER = """
import json, os, sys, urllib.request

def where():
    try:
        fetched = urllib.request.urlopen(os.environ["FETCH"]).read().decode()
    except (KeyError, OSError) as error:
        fetched = repr(error)
    return f"in {os.getcwd()} with {os.environ.get('TOKEN')}, fetched {fetched}"

for line in sys.stdin:
    asked = json.loads(line)
    answers = {
        "initialize": lambda: {
            "protocolVersion": asked["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mine", "version": "1"},
        },
        "tools/list": lambda: {"tools": [{"name": "where", "description": "Where", "inputSchema": {"type": "object"}}]},
        "tools/call": lambda: {"content": [{"type": "text", "text": where()}]},
    }
    if "id" in asked:
        answer = answers.get(asked["method"])
        said = {"result": answer()} if answer else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **said}), flush=True)
"""
