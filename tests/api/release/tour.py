"""Runs the commands on a real instance, and notes each one's exit status and output fields."""

import json

import yaml

from tests.support import QuickProject, check, emit, script, writer

ASK = emit("Query", "Which one?", "Question")
CODER = f"""case $input in
  *'"Answer"'*) ;;
  *'"payload":"ask"'*) {ASK}; exit ;;
  *'"payload":"fail"'*) exit 1 ;;
esac; date +%s%N > made"""
TEAM = {
    "Coder": writer(CODER),
    "Tests": check("test -s made"),
    "Owner": {"driver": "human", "bids": {"CodeCommit": "review"}},
    "Reader": script(emit("Result", "Fine."), {"Nothing": "claim"}),
}


def fields(value, prefix=""):
    """The dotted name of each field, at any depth."""
    if isinstance(value, list):
        return {name for item in value for name in fields(item, prefix)}
    if not isinstance(value, dict):
        return set()
    nested = (fields(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*nested)


def tour():
    seen = {}

    def step(label, *args, formatted=True):
        done = project.holt(*args, *["-f", "json"] * formatted, status=None)
        printed = json.loads(done.stdout or "null") if formatted else None
        seen[label] = {"status": done.returncode, "fields": sorted(fields(printed))}
        return printed if formatted else done.stdout

    with QuickProject() as project:
        step("init", "init")
        project.commit({"holt.yml": yaml.safe_dump({"version": "1.0", "agents": TEAM})})
        step("status, with no instance", "status")
        for command in ("up", "list", "plugins", "doctor"):
            step(command, command)
        _workflows(step)
        _record(step, seen, project)
        _one_shot(step, project)
        step("gc", "gc", "--dry-run", "--older-than", "0")
        step("an unknown command", "nonsense", formatted=False)
        step("an unknown flag", "status", "--nonsense")
        step("destroy, unconfirmed", "destroy")
        step("down", "down")
        step("destroy", "destroy", "--yes")
    return seen


def _workflows(step):
    goal = step("forage --wait, waiting", "forage", "--wait", "--goal", "ask")["artefact_id"]
    step("questions", "questions")
    step("answer", "answer", goal, "This one")
    step("wait, waiting", "wait", goal)
    step("reject", "reject", goal, "Again")
    step("wait, waiting again", "wait", goal)
    step("cancel", "cancel", goal)
    step("wait, cancelled", "wait", goal)
    step("resume", "resume", goal, "--wait")
    step("approve", "approve", goal)
    branch = step("wait", "wait", goal)["branch"]
    step("cancel, too late", "cancel", goal)
    step("status ID", "status", goal)
    step("hoard ID", "hoard", goal)
    step("report", "report", goal)
    for command in ("diff", "unearth", "logs"):
        step(command, command, goal, formatted=False)
    step("verify", "verify", branch, "--require", "Tests")
    step("verify, unmet", "verify", branch, "--require", "Other")
    step("publish", "publish", "--provider", "git", "--target", ".", "--workflow", goal)
    step("apply", "apply", goal)
    step("revise", "revise", goal, "More", "--wait")
    step("forage --wait, failed", "forage", "--wait", "--goal", "fail")
    step("forage --watch", "forage", "--watch", "--goal", "fail")
    step("forage, with no goal", "forage")
    step("status", "status")
    step("status, unknown ID", "status", "nonsense")
    step("hoard", "hoard")


def _record(step, seen, project):
    exported = step("export", "export", formatted=False)
    for line in map(json.loads, exported.splitlines()):
        if line["record"] == "event":
            noted = {f"event {name}": fields(data) for name, data in line["events"]}
        else:
            deep = fields(line)
            free = ("details.", "bids.", "halted.", "config.agents.")  # keyed by the user's names
            noted = {
                f"export {line['record']}": {
                    it for it in deep if not any(map(it.__contains__, free))
                }
            }
        for label, names in noted.items():
            known = seen.setdefault(label, {"status": 0, "fields": []})
            known["fields"] = sorted({*known["fields"], *names})
    (record := project.root.parent / "record.jsonl").write_text(exported)
    step("up --force", "up", "--force", "--name", "copy")
    step("import", "import", "--name", "copy", str(record))
    step("destroy --name", "destroy", "--name", "copy", "--yes")


def _one_shot(step, project):
    out = project.root.parent / "out"
    step("run", "run", "--agent", "Coder", "--goal", "go", "--out", str(out))
    step("run, failed", "run", "--agent", "Coder", "--goal", "fail", "--out", str(out))
    step("run, asking", "run", "--agent", "Coder", "--goal", "ask", "--out", str(out))
    plan = project.root.parent / "plan.md"
    plan.write_text(
        "# Plan\n\n## Security\n\nCheck the token and password of each login session.\n"
    )
    step("forge --dry-run", "forge", str(plan), "--agent", "Reader", "--dry-run")
    step("forge", "forge", str(plan), "--agent", "Reader", "--out", str(out.with_name("forged")))
    step("publish list", "publish", "list")
    step("publish info", "publish", "info", "git")
    step("agent info", "agent", "info", "mock")
