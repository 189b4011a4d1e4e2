"""A coder for any OpenAI-compatible server, such as llama.cpp's or Ollama: `agent.py FILE`.

It shows the model the goal and one file, and writes the answer over that file. That is about all
that a model of one or two billion parameters can do.
"""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

FENCE = "```"
# The lines of a test run that say what went wrong. A small model gets lost in the rest.
TELLING = re.compile(r"^\s*(?:self\.assert|assert |E  |\w*(?:Error|Exception)\b).*", re.MULTILINE)


def question(goal: str, path: Path, feedback: str) -> str:
    text = f"{FENCE}\n{path.read_text()}{FENCE}\n\n{goal}\n"
    if feedback:
        lines = TELLING.findall(feedback) or feedback.splitlines()[-6:]
        text += "\nThe code above fails its tests:\n" + "\n".join(map(str.strip, lines[:6])) + "\n"
    return f"{text}\nReply with the corrected code only, with no comments or examples."


def ask(text: str, language: str, attempt: int) -> str:
    request = {
        "model": os.environ.get("MODEL", "local"),
        "messages": [
            {"role": "user", "content": text},
            {"role": "assistant", "content": f"{FENCE}{language}\n"},  # so that code comes first
        ],
        "temperature": float(os.environ.get("TEMPERATURE", "0.3")),
        "max_tokens": int(os.environ.get("MAX_TOKENS", "1000")),
        "stop": [f"\n{FENCE}\n"],
    }
    if "SEED" in os.environ:
        contender = int(os.environ.get("HOLT_CONTENDER", "1"))
        request["seed"] = int(os.environ["SEED"]) * 10_000 + contender * 100 + attempt
    url = f"{os.environ['MODEL_URL'].rstrip('/')}/chat/completions"
    headers = {"Content-Type": "application/json"}
    post = urllib.request.Request(url, json.dumps(request).encode(), headers)
    try:
        with urllib.request.urlopen(post) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]
    except OSError as error:
        sys.exit(f"no answer from {url}: {error}")


def code_in(reply: str) -> str:
    """Some servers repeat the fence that the reply was begun with, and some do not."""
    return re.sub(rf"\A\s*{FENCE}.*\n", "", reply).partition(FENCE)[0].strip() + "\n"


def main() -> None:
    job, path = json.load(sys.stdin), Path(sys.argv[1])
    artefacts = [*job["context_chain"], job["target_artefact"]]
    goal = next(each["payload"] for each in artefacts if each["type"] == "GoalDefined")
    reviews = [each["payload"] for each in artefacts if each["structural_type"] == "Review"]
    attempt = job["target_artefact"]["version"] if reviews else 0
    language = "python" if path.suffix == ".py" else path.suffix[1:]
    reply = ask(question(goal, path, reviews[-1] if reviews else ""), language, attempt)
    print(reply, file=sys.stderr)
    path.write_text(code_in(reply))
    summary = goal.splitlines()[0]
    subprocess.run(["git", "commit", "-q", "--allow-empty", "-m", summary, path], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    result = {"artefact_type": "CodeCommit", "artefact_payload": commit, "summary": summary}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
