"""Review threads. REST has their comments, and only GraphQL knows which are resolved."""

from holt_plugins.github.client import Client, Json
from holt_plugins.github.refs import Ref

_RESOLVED = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}"""


def review_threads(client: Client, ref: Ref) -> dict[int, list[Json]]:
    """Each thread's comments, oldest first, by the ID of its first."""
    threads: dict[int, list[Json]] = {}
    for comment in sorted(client.pages(f"{ref.pull_path}/comments"), key=lambda it: it["id"]):
        threads.setdefault(comment.get("in_reply_to_id") or comment["id"], []).append(comment)
    return {thread[0]["id"]: thread for thread in threads.values()}


def resolved_threads(client: Client, ref: Ref) -> set[int]:
    """The IDs of the first comments of the threads that are resolved."""
    owner, name = ref.repository.split("/")
    resolved: set[int] = set()
    after = None
    while True:
        found = client.query(_RESOLVED, owner=owner, name=name, number=ref.number, after=after)
        page = found["repository"]["pullRequest"]["reviewThreads"]
        for thread in page["nodes"]:
            if thread["isResolved"]:
                resolved.update(int(it["fullDatabaseId"]) for it in thread["comments"]["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return resolved
        after = page["pageInfo"]["endCursor"]
