"""The source of a small ACP agent. Its first argument is the stop reason that it ends with."""

AGENT = """
import json, os, subprocess, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})

def say(text):
    for piece in (text[:9], text[9:]):
        update("agent_message_chunk", content={"type": "text", "text": piece})

def turn(text):
    open(kept, "a").write("x")
    say("Let me look.")
    update("tool_call", toolCallId=(t := str(len(open(kept).read()))), title="Shell", kind="execute", rawInput={"command": "work"})
    options = [{"optionId": it, "name": it, "kind": it} for it in ("reject_once", "allow_always", "allow_once")]
    send(id="p", method="session/request_permission", params={"sessionId": "s", "toolCall": {"toolCallId": t}, "options": options})
    answer = json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]
    subprocess.run(f"echo {len(open(kept).read())} > turns", shell=True, cwd=cwd)
    output = {"type": "content", "content": {"type": "text", "text": f"{answer} in {os.getcwd()}"}}
    update("tool_call_update", toolCallId=t, status="completed", content=[output])
    update("usage_update", used=1, size=9, cumulativeUsage=json.loads(os.environ.get("IN_UPDATE", "null")), cost={"amount": len(open(kept).read()), "currency": "USD"})
    if sys.argv[2:] == ["curious"] and len(open(kept).read()) == 1:
        return say("QUESTION: Which?")
    say('{"summary": "Fine.", "findings": []}' if "# Your verdict" in text else "All is done")

print("a banner, and no message")
kept = os.path.expanduser("~/sessions/s")
os.makedirs(os.path.dirname(kept), exist_ok=True)
while line := sys.stdin.readline():
    asked = json.loads(line)
    result, cwd = {"sessionId": "s"}, asked["params"].get("cwd") or globals().get("cwd")
    if asked["method"] == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    elif asked["method"] == "session/load":
        say("From before")
    elif asked["method"] == "session/prompt":
        turn(asked["params"]["prompt"][0]["text"])
        while sys.argv[1] == "again":
            turn("")
        if sys.argv[1] == "die":
            sys.exit("out of luck")
        if sys.argv[1] == "error":
            send(id=asked["id"], error={"code": -32000, "message": "Log in first"})
            continue
        result = {"stopReason": sys.argv[1], "usage": json.loads(os.environ.get("IN_RESULT", "null"))}
    send(id=asked["id"], result=result)
"""
