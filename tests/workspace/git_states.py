"""Git working-tree states for differential tests of a "workspace is clean" check.

STATES maps a name to function(path): it builds the state under the fresh,
empty directory ``path`` and returns the directory to run in (a Path).
Needs only the standard library and the git CLI; nothing depends on holt.yml.
A builder raises Unsupported when this git or file system cannot make the state.

Build *and* check with ``env_for(path)``: it points HOME and XDG_CONFIG_HOME
into ``path``, which hides the user's own git config and is where the
global-excludes states keep theirs. ``oracle(path, cwd)`` is git's answer,
obtained without rewriting the index.

    python git_states.py [NAME...]     # build the states, print git's answers
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STATES = {}
PAST = 1_600_000_000  # old mtimes keep index entries from being "racily clean"


class Unsupported(Exception):
    """This git or file system cannot build the state."""


def env_for(path):
    home = Path(path).absolute() / "home"
    home.mkdir(parents=True, exist_ok=True)
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    env.update(HOME=str(home), XDG_CONFIG_HOME=str(home / ".config"), GIT_CONFIG_NOSYSTEM="1")
    for who in ("AUTHOR", "COMMITTER"):
        env.update({f"GIT_{who}_NAME": "Test", f"GIT_{who}_EMAIL": "test@example.invalid"})
    return env


def oracle(path, cwd):
    """Return git's status as a sorted list of (XY, path bytes)."""
    out = subprocess.run(
        ["git", "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"],
        cwd=cwd,
        env=env_for(path),
        check=True,
        capture_output=True,
    ).stdout
    return sorted((e[:2].decode(), e[3:]) for e in out.split(b"\0") if e)


class Work:
    """A working tree under construction."""

    def __init__(self, base, name="repo"):
        self.base = Path(base).absolute()
        self.dir = self.base / name
        self.env = env_for(base)

    def git(self, *args, check=True):
        return subprocess.run(
            ["git", "-c", "protocol.file.allow=always", *map(str, args)],
            cwd=self.dir,
            env=self.env,
            check=check,
            capture_output=True,
        )

    def write(self, name, data="new\n", old=False):
        target = self.dir / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data if isinstance(data, bytes) else data.encode())
        if old:
            os.utime(target, (PAST, PAST))

    def commit(self, files=None):
        for name, data in (files or {}).items():
            self.write(name, data, old=True)
        self.git("add", "-A")
        self.git("commit", "-m", "commit")

    def init(self, *flags, seed=True):
        self.dir.mkdir(parents=True)
        done = self.git("init", "-b", "main", *flags, check=not flags)
        if done.returncode:
            raise Unsupported("git init " + " ".join(flags))
        if seed:
            self.commit({"a.txt": "a\n", "src/b.txt": "b\n", "docs/c.txt": "c\n"})
        return self

    def touch(self, name):
        os.utime(self.dir / name, (PAST + 100, PAST + 100))

    def recheckout(self, name):
        (self.dir / name).unlink()
        self.git("checkout", "--", name)
        self.touch(name)


def state(*flags, seed=True, twin=False):
    """Register a builder; twin=True also registers NAME_dirty, with a.txt edited."""

    def register(fn):
        def build(path):
            work = Work(path).init(*flags, seed=seed)
            return fn(work) or work.dir

        def build_dirty(path):
            cwd = build(path)
            (cwd / "a.txt").write_text("edited\n")
            return cwd

        STATES[fn.__name__] = build
        if twin:
            STATES[fn.__name__ + "_dirty"] = build_dirty
        return fn

    return register


# Basics


@state(twin=True)
def plain(w):
    pass


@state()
def from_subdirectory(w):
    w.write("top.txt")
    return w.dir / "src"


@state()
def untracked(w):
    w.write("new.txt")
    w.write("src/new.txt")
    w.write("newdir/deep/new.txt")


@state()
def staged(w):
    w.write("new.txt")
    w.write("a.txt")
    w.git("add", "-A")


@state()
def staged_then_reverted(w):
    w.write("a.txt")
    w.git("add", "-A")
    w.write("a.txt", "a\n")


@state()
def deleted(w):
    (w.dir / "a.txt").unlink()


@state()
def deleted_staged(w):
    w.git("rm", "a.txt")


@state()
def renamed(w):
    w.git("mv", "a.txt", "z.txt")


@state()
def file_became_directory(w):
    (w.dir / "a.txt").unlink()
    w.write("a.txt/inner")


@state()
def directory_became_file(w):
    shutil.rmtree(w.dir / "src")
    w.write("src")


@state()
def touched_unchanged(w):
    w.touch("a.txt")


@state()
def same_size_edit_mtime_restored(w):
    time.sleep(1.1)  # only ctime betrays it, and git may compare whole seconds
    w.write("a.txt", "X\n", old=True)


@state()
def racy_edit(w):
    """Stat data match the index, but the file is no older than the index."""
    w.git("config", "core.trustctime", "false")
    w.write("a.txt", "X\n", old=True)
    os.utime(w.dir / ".git/index", (PAST, PAST))


@state()
def empty_directories(w):
    (w.dir / "empty/deeper").mkdir(parents=True)


@state()
def fifo(w):
    os.mkfifo(w.dir / "pipe")


# Modes and symlinks


@state()
def mode_change(w):
    (w.dir / "a.txt").chmod(0o755)


@state()
def mode_change_staged(w):
    mode_change(w)
    w.git("add", "-A")


@state()
def mode_change_filemode_false(w):
    w.git("config", "core.filemode", "false")
    mode_change(w)


@state()
def symlinks(w):
    for name, target in (("file", "a.txt"), ("dir", "src"), ("broken", "nowhere")):
        (w.dir / f"to_{name}").symlink_to(target)
    w.commit()


@state()
def symlink_retargeted(w):
    symlinks(w)
    (w.dir / "to_file").unlink()
    (w.dir / "to_file").symlink_to("src/b.txt")


@state()
def symlink_untracked_to_tracked_file(w):
    (w.dir / "link").symlink_to("a.txt")


@state()
def symlink_untracked_to_directory(w):
    (w.dir / "link").symlink_to("src")


@state()
def file_became_symlink(w):
    w.commit({"t": "a.txt"})
    (w.dir / "t").unlink()
    (w.dir / "t").symlink_to("a.txt")


@state()
def directory_became_symlink(w):
    (w.dir / "src").rename(w.base / "moved")
    (w.dir / "src").symlink_to(w.base / "moved")


# Ignore rules


@state()
def ignore_nested_negation(w):
    w.commit({".gitignore": "*.log\n", "src/.gitignore": "!keep.log\n"})
    for name in ("x.log", "src/x.log", "src/keep.log"):
        w.write(name)


@state()
def ignore_nested_overrides_negation(w):
    w.commit({".gitignore": "*.log\n!keep.log\n", "src/.gitignore": "keep.log\n"})
    w.write("src/keep.log")


@state()
def ignore_negation_under_ignored_directory(w):
    w.commit({".gitignore": "build/\n!build/keep\n"})
    w.write("build/keep")


@state()
def ignore_allowlist(w):
    w.commit({".gitignore": "*\n!*/\n!*.txt\n!.gitignore\n"})
    w.write("new/x.bin")
    w.write("other/x.txt")


@state()
def ignore_directory_contents_negation(w):
    w.commit({".gitignore": "out/*\n!out/keep\n"})
    w.write("out/junk")
    w.write("out/keep")


@state()
def ignore_self_ignoring_directory(w):
    w.write(".venv/.gitignore", "*\n")
    w.write(".venv/lib/x.py")


@state()
def ignore_directory_of_ignored_files(w):
    w.commit({".gitignore": "*.pyc\n"})
    w.write("cache/deep/x.pyc")


@state()
def ignore_tracked_file_edited(w):
    w.commit({".gitignore": "src/\n"})
    w.write("src/b.txt")
    w.write("src/ignored.txt")


@state()
def ignore_symlink_with_directory_pattern(w):
    w.commit({".gitignore": "link/\n"})
    (w.dir / "link").symlink_to("src")


@state()
def ignore_bom_and_crlf(w):
    w.commit({".gitignore": b"\xef\xbb\xbf*.log\r\n*.tmp\r\n"})
    w.write("x.log")
    w.write("x.tmp")


@state()
def global_excludes_file(w):
    w.write("../home/excludes", "*.swp\n")
    w.git("config", "--global", "core.excludesFile", "~/excludes")
    w.write("x.swp")


@state()
def global_excludes_xdg(w):
    w.write("../home/.config/git/ignore", "*.swp\n")
    w.write("x.swp")


@state()
def info_exclude(w):
    w.write(".git/info/exclude", "*.tmp\n")
    w.write("x.tmp")


@state()
def info_exclude_negated_by_gitignore(w):
    w.commit({".gitignore": "!x.tmp\n"})
    info_exclude(w)


@state()
def show_untracked_files_no(w):
    w.git("config", "status.showUntrackedFiles", "no")
    w.write("new.txt")


def _node_modules(w, packages):
    w.commit({".gitignore": "node_modules/\n"})
    for i in range(packages * 10):
        w.write(f"node_modules/p{i // 10}/lib/f{i}.js", "")


@state()
def huge_node_modules(w):
    _node_modules(w, int(os.environ.get("GIT_STATES_PACKAGES", "500")))


# Line endings and filters (files are touched, so that contents must be compared)


@state(twin=True)
def autocrlf_true(w):
    w.git("config", "core.autocrlf", "true")
    w.recheckout("a.txt")


@state()
def autocrlf_input(w):
    w.git("config", "core.autocrlf", "input")
    w.commit({"win.txt": "x\r\n"})
    w.touch("win.txt")


@state()
def autocrlf_crlf_already_committed(w):
    w.commit({"win.txt": "x\r\n"})
    w.git("config", "core.autocrlf", "true")
    w.touch("win.txt")


@state()
def attributes_eol_crlf(w):
    w.commit({".gitattributes": "*.txt text eol=crlf\n"})
    w.recheckout("a.txt")


@state()
def attributes_eol_nested(w):
    w.commit({"src/.gitattributes": "*.txt text eol=crlf\n"})
    w.recheckout("src/b.txt")


@state()
def attributes_text_auto(w):
    w.commit({".gitattributes": "* text=auto\n", "win.txt": "x\r\n"})
    w.touch("win.txt")


@state()
def attributes_ident(w):
    w.commit({".gitattributes": "id.c ident\n", "id.c": "$Id$\n"})
    w.recheckout("id.c")
    w.git("add", "id.c")
    os.utime(w.dir / "id.c", (PAST, PAST))


@state()
def attributes_working_tree_encoding(w):
    w.commit(
        {
            ".gitattributes": "*.ps1 working-tree-encoding=UTF-16LE\n",
            "x.ps1": "x\n".encode("utf-16-le"),
        }
    )
    w.touch("x.ps1")


@state()
def lfs_like_filter(w):
    w.git("config", "filter.ptr.clean", "sed s/^big/ptr/")
    w.git("config", "filter.ptr.smudge", "sed s/^ptr/big/")
    w.git("config", "filter.ptr.required", "true")
    w.commit({".gitattributes": "*.bin filter=ptr -text\n", "x.bin": "big data\n"})
    w.touch("x.bin")


@state()
def lfs_like_filter_dirty(w):
    lfs_like_filter(w)
    w.write("x.bin", "big edit\n")


# Submodules, nested repositories, worktrees


@state()
def submodule(w):
    w.git("submodule", "add", Work(w.base, "upstream").init().dir, "sub")
    w.commit()


@state()
def submodule_edited(w):
    submodule(w)
    w.write("sub/a.txt")


@state()
def submodule_untracked_file(w):
    submodule(w)
    w.write("sub/new.txt")


@state()
def submodule_new_commit(w):
    submodule(w)
    Work(w.base, "repo/sub").commit({"a.txt": "next\n"})


@state()
def submodule_uninitialised(w):
    submodule(w)
    w.git("submodule", "deinit", "-f", "sub")


@state()
def submodule_ignore_dirty(w):
    submodule_edited(w)
    w.git("config", "submodule.sub.ignore", "dirty")


@state(twin=True)
def inside_submodule(w):
    submodule(w)
    return w.dir / "sub"


@state()
def nested_repository(w):
    Work(w.base, "repo/nested").init()


@state()
def nested_empty_repository(w):
    Work(w.base, "repo/nested").init(seed=False)


@state(twin=True)
def linked_worktree(w):
    w.git("worktree", "add", w.base / "linked")
    return w.base / "linked"


@state()
def linked_worktree_info_exclude(w):
    w.write(".git/info/exclude", "*.tmp\n")
    cwd = linked_worktree(w)
    w.write("../linked/x.tmp")
    return cwd


# HEAD and history


@state(twin=True)
def detached_head(w):
    w.git("checkout", "--detach")


@state(seed=False)
def unborn_branch(w):
    pass


@state(seed=False)
def unborn_branch_staged(w):
    w.write("new.txt")
    w.git("add", "-A")


@state()
def merge_conflict(w):
    w.git("checkout", "-b", "other")
    w.commit({"a.txt": "theirs\n"})
    w.git("checkout", "main")
    w.commit({"a.txt": "ours\n"})
    w.git("merge", "other", check=False)


@state()
def soft_reset(w):
    w.commit({"a.txt": "second\n"})
    w.git("reset", "--soft", "HEAD~")


@state()
def packed(w):
    w.git("gc")


@state()
def shallow_clone(w):
    w.commit({"a.txt": "second\n"})
    w.git("clone", "--depth=1", w.dir.as_uri(), w.base / "clone")
    return w.base / "clone"


@state()
def partial_clone(w):
    w.git("config", "uploadpack.allowFilter", "true")
    w.git("clone", "--filter=blob:none", w.dir.as_uri(), w.base / "clone")
    return w.base / "clone"


# Index features and repository formats


@state()
def intent_to_add(w):
    w.write("new.txt")
    w.git("add", "-N", "new.txt")


@state()
def assume_unchanged(w):
    w.git("update-index", "--assume-unchanged", "a.txt")
    w.write("a.txt")


@state()
def skip_worktree(w):
    w.git("update-index", "--skip-worktree", "a.txt")
    w.write("a.txt")


@state(twin=True)
def sparse_checkout(w):
    w.git("sparse-checkout", "set", "--cone", "src")


@state(twin=True)
def sparse_index(w):
    w.git("sparse-checkout", "set", "--cone", "--sparse-index", "src")


@state(twin=True)
def split_index(w):
    w.git("update-index", "--split-index")
    w.commit({"src/b.txt": "second\n"})


@state(twin=True)
def index_v4(w):
    w.git("update-index", "--index-version", "4")


@state()
def index_v4_long_paths(w):
    w.commit({"d" * 150 + "/x.txt": "x\n"})  # needs a two-byte prefix length
    index_v4(w)


@state()
def many_files_feature(w):
    w.git("config", "feature.manyFiles", "true")  # untracked cache, skipHash
    w.commit({"a.txt": "second\n"})
    w.git("status")


@state("--object-format=sha256", twin=True)
def sha256(w):
    w.touch("a.txt")


@state("--ref-format=reftable", twin=True)
def reftable(w):
    pass


# File names


def _latin1(w):
    try:
        w.write(os.fsdecode(b"caf\xe9.txt"), old=True)
    except (OSError, UnicodeError) as exc:
        raise Unsupported("non-UTF-8 file names") from exc


@state()
def non_utf8_tracked(w):
    _latin1(w)
    w.commit()


@state()
def non_utf8_untracked(w):
    _latin1(w)


@state()
def awkward_names(w):
    w.commit(dict.fromkeys(("sp ace", "new\nline", "back\\slash", "日本", "-dash"), "x\n"))


if __name__ == "__main__":
    for name in sys.argv[1:] or STATES:
        with tempfile.TemporaryDirectory() as tmp:
            try:
                print(name, oracle(tmp, STATES[name](tmp)) or "clean")
            except Unsupported as exc:
                print(name, "unsupported:", exc)
