"""What the stand-in GitHub holds, and its API's answers."""

import itertools
import re
import subprocess

from tests.plugins.github.models import complaints, reply

#: Each token's account. The app's cannot ask who it is, and the reader's cannot write.
ACCOUNTS = {
    "dummy-user-token": ("dev", "User", "NONE"),
    "dummy-member-token": ("maintainer", "User", "MEMBER"),
    "dummy-app-token": ("github-actions[bot]", "Bot", "NONE"),
    "dummy-reader-token": ("reader", "User", "NONE"),
}
STRANGER = ("stranger", "User", "NONE")
REPOSITORY = r"/repos/(?P<repo>[^/]+/[^/]+)"
ROUTES = []


class Refusal(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        self.status, self.headers = status, headers or {}
        fields = {
            "message": message,
            "documentation_url": "x",
            **({"errors": errors} if errors else {}),
        }
        self.body = reply("ValidationError" if status == 422 else "BasicError", fields)


def route(verb, pattern, body_model=None):
    def register(method):
        ROUTES.append((verb, re.compile(pattern), body_model, method))
        return method

    return register


def _invalid(message):
    return Refusal(422, "Validation Failed", [{"code": "custom", "message": message}])


class Hub:
    """Issues, pull requests and comments all belong to acme/widgets. Other repositories are forks."""

    def __init__(self, folder, url, env):
        self.folder, self.url, self._env = folder, url, env
        self.issues, self.pulls, self.comments, self.review_comments = {}, {}, [], []
        self.reviews, self.check_runs, self.statuses, self.resolved = [], [], [], set()
        self.page_size = 100
        self._ids = itertools.count(3_000_000_000)  # beyond 32 bits, as real ones are

    def git(self, *args, repo="acme/widgets"):
        argv = ["git", "--git-dir", self.folder / f"{repo}.git", *args]
        return subprocess.run(argv, env=self._env, capture_output=True, text=True).stdout.strip()

    def add_repository(self, repo):
        (self.folder / f"{repo}.git").mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main", repo=repo)
        return f"{self.url}/{repo}.git"

    def add_issue(self, title="Add a greeting", body="Please.", **more):
        number = len(self.issues) + 1
        self.issues[number] = {
            **{"number": number, "title": title, "body": body, "state": "open", **more},
            **{
                "user": {"login": "reporter"},
                "html_url": f"{self.url}/acme/widgets/issues/{number}",
            },
        }
        return number

    def add_pull(self, head, title="A change", body="Mine.", base="main", draft=False):
        owner, _, branch = head.rpartition(":")
        number = self.add_issue(title, body, pull_request={})
        self.pulls[number] = self.issues[number]
        self.pulls[number].update(
            head=(f"{owner or 'acme'}/widgets", branch), base=("acme/widgets", base), draft=draft
        )
        self.pulls[number]["html_url"] = f"{self.url}/acme/widgets/pull/{number}"
        return number

    def add_comment(self, number, body, by=STRANGER):
        self.comments.append((number, comment := self._comment(body, by)))
        return comment

    def add_review_comment(self, body, by=STRANGER, **more):
        place = {"path": "README", "line": 1, "side": "RIGHT", "diff_hunk": "@@ -1 +1 @@"}
        self.review_comments.append(comment := {**self._comment(body, by), **place, **more})
        return comment["id"]

    def _comment(self, body, by):
        return {
            "id": next(self._ids),
            "body": body,
            "user": {"login": by[0], "type": by[1]},
            "author_association": by[2],
        }

    def answer(self, request):
        for verb, pattern, body_model, method in ROUTES:
            if verb == request.verb and (found := pattern.fullmatch(request.path)):
                names = found.groupdict()
                request.repo = names.pop("repo", "acme/widgets").lower()
                if not (self.folder / f"{request.repo}.git").exists():
                    break
                if body_model and request.account[0] == "reader":
                    raise Refusal(403, "Resource not accessible by personal access token")
                if body_model and (errors := complaints(body_model, request.body)):
                    raise Refusal(422, "Validation Failed", errors)
                return method(
                    self,
                    request,
                    **{key: int(it) if it.isdecimal() else it for key, it in names.items()},
                )
        raise Refusal(404, "Not Found")

    def _page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        if page * size < len(items):
            request.link_to(page + 1)
        return items[(page - 1) * size : page * size]

    def _repository(self, repo):
        owner = {"login": repo.partition("/")[0]}
        return {
            "full_name": repo,
            "owner": owner,
            "clone_url": f"{self.url}/{repo}.git",
            "default_branch": "main",
        }

    def _tip(self, repo, branch):
        return self.git("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", repo=repo)

    def _pull(self, model, number):
        pull = dict(_known(self.pulls, number))
        del pull["pull_request"]
        for end in ("head", "base"):
            repo, branch = pull[end]
            pull[end] = {
                "ref": branch,
                "sha": self._tip(repo, branch),
                "repo": self._repository(repo),
            }
        return reply(model, pull)

    @route("GET", "/user")
    def user(self, request):
        if request.account[1] == "Bot":
            raise Refusal(403, "Resource not accessible by integration")
        return reply("PublicUser", {"login": request.account[0]})

    @route("GET", REPOSITORY)
    def repository(self, request):
        is_person = request.account[1] == "User"
        may = {
            "admin": False,
            "pull": is_person,
            "push": is_person and request.account[0] != "reader",
        }
        fork = (
            {}
            if request.repo == "acme/widgets"
            else {"fork": True, "parent": self._repository("acme/widgets")}
        )
        return reply(
            "FullRepository", {**self._repository(request.repo), "permissions": may, **fork}
        )

    @route("GET", REPOSITORY + "/branches/(?P<branch>.+)")
    def branch(self, request, branch):
        if not (tip := self._tip(request.repo, branch)):
            raise Refusal(404, "Branch not found")
        return reply("BranchWithProtection", {"name": branch, "commit": {"sha": tip}})

    @route("GET", REPOSITORY + r"/issues/(?P<number>\d+)")
    def issue(self, request, number):
        issue = _known(self.issues, number)
        return reply("Issue", {key: issue[key] for key in issue.keys() - {"head", "base"}})

    @route("GET", REPOSITORY + r"/issues/(?P<number>\d+)/comments")
    def list_comments(self, request, number):
        comments = [it for on, it in self.comments if on == number]
        return [reply("IssueComment", it) for it in self._page(request, comments)]

    @route(
        "POST",
        REPOSITORY + r"/issues/(?P<number>\d+)/comments",
        "ReposOwnerRepoIssuesIssueNumberCommentsPostBody",
    )
    def create_comment(self, request, number):
        _known(self.issues, number)
        return reply(
            "IssueComment", self.add_comment(number, request.body["body"], request.account)
        )

    @route(
        "PATCH",
        REPOSITORY + r"/issues/comments/(?P<wanted>\d+)",
        "ReposOwnerRepoIssuesCommentsCommentIdPatchBody",
    )
    def edit_comment(self, request, wanted):
        comment = _known({it["id"]: it for _, it in self.comments}, wanted)
        comment.update(request.body)
        return reply("IssueComment", comment)

    @route("GET", REPOSITORY + "/pulls")
    def list_pulls(self, request):
        query = {"state": "open", **request.query}
        owner, colon, branch = query.get("head", "").partition(":")
        numbers = [
            number
            for number, pull in reversed(self.pulls.items())
            if query["state"] in ("all", pull["state"])
            and (not colon or pull["head"] == (f"{owner}/widgets", branch))  # else it is ignored
            and query.get("base") in (None, pull["base"][1])
        ]
        return [self._pull("PullRequestSimple", it) for it in self._page(request, numbers)]

    @route("POST", REPOSITORY + "/pulls", "ReposOwnerRepoPullsPostBody")
    def create_pull(self, request):
        owner, _, branch = request.body["head"].rpartition(":")
        head, base = (f"{owner or 'acme'}/widgets", branch), ("acme/widgets", request.body["base"])
        for field, end in (("head", head), ("base", base)):
            if not self._tip(*end):
                raise Refusal(422, "Validation Failed", [{"field": field, "code": "invalid"}])
        if any(
            (it["head"], it["base"], it["state"]) == (head, base, "open")
            for it in self.pulls.values()
        ):
            raise _invalid(f"A pull request already exists for {request.body['head']}.")
        if self.git("rev-list", "--count", f"{self._tip(*base)}..{self._tip(*head)}") == "0":
            raise _invalid(f"No commits between {base[1]} and {branch}")
        return self._pull("PullRequest", self.add_pull(**request.body))

    @route("GET", REPOSITORY + r"/pulls/(?P<number>\d+)")
    def pull(self, request, number):
        pull = self._pull("PullRequest", number)
        if request.accept == "application/vnd.github.diff":
            return (
                self.git(
                    "diff",
                    f"{pull['base']['sha']}...{pull['head']['sha']}",
                    repo=pull["head"]["repo"]["full_name"],
                )
                + "\n"
            )
        return pull

    @route(
        "PATCH", REPOSITORY + r"/pulls/(?P<number>\d+)", "ReposOwnerRepoPullsPullNumberPatchBody"
    )
    def edit_pull(self, request, number):
        _known(self.pulls, number).update(request.body)
        return self._pull("PullRequest", number)

    @route("GET", REPOSITORY + r"/pulls/\d+/reviews")
    def list_reviews(self, request):
        return [reply("PullRequestReview", it) for it in self._page(request, self.reviews)]

    @route("GET", REPOSITORY + r"/pulls/\d+/comments")
    def list_review_comments(self, request):
        return [
            reply("PullRequestReviewComment", it)
            for it in self._page(request, self.review_comments)
        ]

    @route(
        "POST",
        REPOSITORY + r"/pulls/\d+/comments/(?P<first>\d+)/replies",
        "ReposOwnerRepoPullsPullNumberCommentsCommentIdRepliesPostBody",
    )
    def create_reply(self, request, first):
        if "in_reply_to_id" in _known({it["id"]: it for it in self.review_comments}, first):
            raise _invalid("Replies to replies are not supported")
        self.add_review_comment(request.body["body"], request.account, in_reply_to_id=first)
        return reply("PullRequestReviewComment", self.review_comments[-1])

    @route("GET", REPOSITORY + "/commits/[0-9a-f]+/check-runs")
    def list_check_runs(self, request):
        page = {
            "total_count": len(self.check_runs),
            "check_runs": self._page(request, self.check_runs),
        }
        return reply("ReposOwnerRepoCommitsRefCheckRunsGetResponse200", page)

    @route("GET", REPOSITORY + "/commits/(?P<sha>[0-9a-f]+)/status")
    def combined_status(self, request, sha):
        state = "failure" if any(it["state"] == "failure" for it in self.statuses) else "pending"
        page = {"total_count": len(self.statuses), "statuses": self._page(request, self.statuses)}
        return reply("CombinedCommitStatus", {"sha": sha, "state": state, **page})

    @route("POST", "/api/graphql")
    def review_threads(self, request):
        firsts = [it["id"] for it in self.review_comments if "in_reply_to_id" not in it]
        start = int(request.body["variables"]["after"] or 0)
        end = start + self.page_size
        nodes = [
            {
                "isResolved": it in self.resolved,
                "comments": {"nodes": [{"fullDatabaseId": str(it)}]},
            }
            for it in firsts[start:end]
        ]
        page = {
            "pageInfo": {"hasNextPage": end < len(firsts), "endCursor": str(end)},
            "nodes": nodes,
        }
        return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}


def _known(records, key):
    if key not in records:
        raise Refusal(404, "Not Found")
    return records[key]
