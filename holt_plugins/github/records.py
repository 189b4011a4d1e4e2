"""GitHub's replies, cut down to the records that agents are given."""

from holt_plugins.github.client import Json


def _text(item: Json) -> Json:
    return {
        "url": item["html_url"],
        "body": item.get("body") or "",
        "author": (item.get("user") or {}).get("login", "ghost"),
        "created_at": item.get("created_at") or item.get("submitted_at"),
        "updated_at": item.get("updated_at") or item.get("submitted_at"),
    }


def _pick(item: Json, *names: str) -> Json:
    return {name: item.get(name) for name in names}


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def comment(item: Json) -> Json:
    return {"comment_id": item["id"], **_text(item)}


def review(item: Json) -> Json:
    return {"review_id": item["id"], "state": item["state"], **_text(item)}


def issue(item: Json, repository: str) -> Json:
    assignee: Json = item.get("assignee") or next(iter(item.get("assignees") or ()), {})
    labels = [it if isinstance(it, str) else it["name"] for it in item.get("labels") or ()]
    return {
        **_pick(item, "number", "title", "state"),
        **_text(item),
        "repository": repository,
        **_present(assignee=assignee.get("login"), labels=labels),
    }


def pull(item: Json, repository: str) -> Json:
    ends = {f"{end}_{key}": item[end][key] for end in ("base", "head") for key in ("ref", "sha")}
    return {**issue(item, repository), **ends}


def thread(comments: list[Json], *, resolved: bool) -> Json:
    first, *rest = comments
    return {
        **comment(first),
        **_pick(first, "path", "diff_hunk"),
        **_present(line=first.get("line") or first.get("original_line"), side=first.get("side")),
        "resolved": resolved,
        **_present(replies=[{**comment(it), "in_reply_to_id": first["id"]} for it in rest]),
    }


def check_run(item: Json) -> Json:
    return {
        **_pick(item, "id", "name", "head_sha", "status", "conclusion", "details_url"),
        "output": _pick(item.get("output") or {}, "title", "summary", "text"),
    }


def status(item: Json) -> Json:
    return _pick(
        item, "id", "context", "state", "description", "target_url", "created_at", "updated_at"
    )
