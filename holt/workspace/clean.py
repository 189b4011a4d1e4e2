"""Proves a working tree clean in pure Python, on dulwich's refs, objects and ignore rules.

It answers "surely clean" or "ask git". dulwich's own `porcelain.status` is not used: it is slow,
rewrites the index, and calls some dirty trees clean.
"""

import hashlib
import io
import os
import stat
from pathlib import Path

from dulwich.config import Config
from dulwich.ignore import IgnoreFilter, Pattern, read_ignore_patterns
from dulwich.objects import S_ISGITLINK, Commit
from dulwich.repo import Repo

from holt.workspace.index import Entry, Index, Unsure, read_index

_Rules = tuple[tuple[bytes, list[Pattern]], ...]  # (folder, patterns), the strongest first
_LARGEST_TO_HASH = 8 * 1024 * 1024
_NANOSECONDS = 1_000_000_000


def is_surely_clean(root: Path) -> bool:
    try:
        with _open(root) as repo:
            return _Check(root, repo).run()
    except Exception:  # whatever dulwich cannot read, git can
        return False


def head_without_git(root: Path) -> str | None:
    """HEAD's commit, '' on a branch with no commit, or None if only git can tell."""
    try:
        with _open(root) as repo:
            return _head(repo).decode()
    except Exception:
        return None


def _open(root: Path) -> Repo:
    repo = Repo(root)
    # SHA-256, reftable, per-worktree configuration and the like.
    if any(key != b"partialclone" for key, _ in repo.get_config().items((b"extensions",))):
        repo.close()
        raise Unsure
    return repo


def _head(repo: Repo) -> bytes:
    try:
        return repo.head()
    except KeyError:
        return b""


class _Check:
    def __init__(self, root: Path, repo: Repo) -> None:
        self._root = os.fsencode(root) + b"/"
        self._repo = repo
        self._config: Config = repo.get_config_stack()
        self._checks_modes = self._config.get_boolean(b"core", b"filemode", True)
        self._ignores_case = bool(self._config.get_boolean(b"core", b"ignorecase", False))
        self._index, self._index_time = Index({}, set(), None), 0

    def run(self) -> bool:
        if self._setting(b"core", b"worktree") and not os.path.isfile(self._root + b".git"):
            raise Unsure
        if "GIT_CONFIG_COUNT" in os.environ or "GIT_CONFIG_PARAMETERS" in os.environ:
            raise Unsure
        if os.path.exists(path := self._repo.index_path()):
            with open(path, "rb") as file:
                self._index_time = os.fstat(file.fileno()).st_mtime_ns
                self._index = read_index(file.read())
        return self._nothing_staged() and self._nothing_edited() and self._nothing_untracked()

    def _setting(self, section: bytes, name: bytes) -> bytes:
        try:
            return self._config.get(section, name)
        except KeyError:
            return b""

    def _user_file(self, setting: bytes, default_name: str) -> bytes:
        home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        named = self._setting(b"core", setting) or os.fsencode(f"{home}/git/{default_name}")
        return os.path.join(self._root, os.path.expanduser(named))

    def _info_file(self, name: str) -> bytes:
        return os.fsencode(os.path.join(self._repo.commondir(), "info", name))

    def _nothing_staged(self) -> bool:
        if not (head := _head(self._repo)):
            return not self._index.entries
        commit = self._repo.object_store[head]  # type: ignore[index]
        tree = self._index.tree
        return (
            isinstance(commit, Commit) and tree is not None and tree.hex() == commit.tree.decode()
        )

    def _nothing_edited(self) -> bool:
        unchecked, index_time, lstat = self._index.unchecked, self._index_time, os.lstat
        root = os.open(self._root, os.O_RDONLY)  # short paths are quicker to look up
        try:
            for path, entry in self._index.entries.items():
                if path in unchecked:
                    continue
                found = lstat(path, dir_fd=root)
                modified = found.st_mtime_ns
                if (
                    modified != entry[2] * _NANOSECONDS + entry[3]
                    or found.st_ctime_ns != entry[0] * _NANOSECONDS + entry[1]
                    or found.st_size != entry[6]
                    or found.st_mode != entry[5]
                    # Racy: it may have been edited in the instant that the index was written.
                    or modified >= index_time
                ) and not self._is_unchanged(path, entry, found):
                    return False
        finally:
            os.close(root)
        return True

    def _is_unchanged(self, path: bytes, entry: Entry, found: os.stat_result) -> bool:
        mode, object_id, full = entry[5], entry[7], self._root + path
        if S_ISGITLINK(mode):
            return stat.S_ISDIR(found.st_mode) and _submodule_is_clean(full, object_id)
        if stat.S_IFMT(mode) != stat.S_IFMT(found.st_mode):
            return False
        if self._checks_modes and stat.S_ISREG(mode) and (mode ^ found.st_mode) & stat.S_IXUSR:
            return False
        if (
            divmod(found.st_ctime_ns, _NANOSECONDS) + divmod(found.st_mtime_ns, _NANOSECONDS)
            == entry[:4]
            and found.st_size == entry[6]
            and found.st_mtime_ns < self._index_time
        ):
            return True  # it differed only in permission bits that git does not keep
        if stat.S_ISLNK(mode):
            content = os.readlink(full)
        elif found.st_size > _LARGEST_TO_HASH or self._may_convert(path):
            raise Unsure
        else:
            with open(full, "rb") as file:
                content = file.read()
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).digest() == object_id

    def _may_convert(self, path: bytes) -> bool:
        """Whether git might filter this file, or change its line endings, before comparing."""
        parts = path.split(b"/")
        folders = (b"/".join([*parts[:depth], b".gitattributes"]) for depth in range(len(parts)))
        files = [self._root + name for name in folders]
        files += [self._info_file("attributes"), self._user_file(b"attributesfile", "attributes")]
        converts = self._setting(b"core", b"autocrlf").lower() not in (b"", b"false")
        return converts or any(map(os.path.exists, files))

    def _nothing_untracked(self) -> bool:
        files = (self._info_file("exclude"), self._user_file(b"excludesfile", "ignore"))
        return self._holds_nothing_new(b"", tuple((b"", self._patterns(file)) for file in files))

    def _holds_nothing_new(self, folder: bytes, rules: _Rules) -> bool:
        entries, names = self._index.entries, os.listdir(self._root + folder)
        if b".gitignore" in names and not os.path.islink(
            own := self._root + folder + b".gitignore"
        ):
            rules = ((folder, self._patterns(own)), *rules)
        for name in [name for name in names if folder + name not in entries]:
            path = folder + name
            if path == b".git":
                continue
            if name == b".git":  # a nested repository
                return False
            mode = os.lstat(self._root + path).st_mode
            is_folder = stat.S_ISDIR(mode)
            if _is_ignored(path, is_folder, rules):
                if not is_folder and self._leads_to_tracked(path):
                    return False
            elif is_folder:
                if not self._holds_nothing_new(path + b"/", rules):
                    return False
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                return False
        return True

    def _leads_to_tracked(self, path: bytes) -> bool:
        """Whether an ignored symlink stands where a tracked folder was."""
        return os.path.isdir(self._root + path) and any(
            tracked.startswith(path + b"/") for tracked in self._index.entries
        )

    def _patterns(self, file: bytes) -> list[Pattern]:
        try:
            with open(file, "rb") as opened:
                content = opened.read().removeprefix(b"\xef\xbb\xbf")
        except (FileNotFoundError, NotADirectoryError):
            return []
        lines = read_ignore_patterns(io.BytesIO(content))
        return IgnoreFilter(lines, self._ignores_case).patterns[::-1]


def _is_ignored(path: bytes, is_folder: bool, rules: _Rules) -> bool:
    for folder, patterns in rules:
        relative = path[len(folder) :]
        for pattern in patterns:
            if pattern.matches(relative, is_folder):
                return pattern.is_exclude
    return False


def _submodule_is_clean(folder: bytes, commit: bytes) -> bool:
    if not os.path.lexists(folder + b"/.git"):
        return True  # not initialised
    root = Path(os.fsdecode(folder))
    return head_without_git(root) == commit.hex() and is_surely_clean(root)
