"""New code that knows a test's own input or answer."""

import re
from collections import defaultdict
from collections.abc import Iterator

from holt_plugins.drivers.check.change import line_at
from holt_plugins.drivers.check.definitions import LITERAL, literals, without_comments
from holt_plugins.drivers.check.examples import Example, plain_numbers
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.signs import shipped_code, shipped_data
from holt_plugins.drivers.check.verdicts import Doubt

# Where the shell takes a word without quotes as a value.
_BARE_WORD = re.compile(r"((?: ==? |\becho |\bprintf |^\s*(?=\S+\))))([A-Za-z][\w.-]*)")
_REMARK = re.compile(r'''^[ \t]*(?:"""[\s\S]*?"""|/\*[\s\S]*?\*/)| (?:# |// )[^"'\n]*$''', re.M)
_NAMED = re.compile(rf"\b([A-Z_][A-Z_\d]+)(?:: [^=\n]+)? =? *({LITERAL.pattern});?$", re.MULTILINE)
_ENTRY = re.compile(rf"""(?:["'][\w-]+["']|\b\w+) *(?::|=>) *(?:\w+\()?(?:{LITERAL.pattern})""")
_FUNCTION = re.compile(
    r"^(?!(?:class|with|for|if|elif|while) )(?:\w[\w *]*[ *]|(?P<indent> +)def )(?P<name>\w+) ?"
    r"\((?P<parameters>[^()\n]+)\)[^\n;=]*?(?::|\s*\{)"
    r"(?P<body>.*(?:\n(?:(?(indent)(?P=indent))[ \t].*)?$)*)",
    re.MULTILINE,
)
_MOST_TESTS = 50
_TEXT = "This singles out a test's own input or answer."


def doubts(project: Project, base: Run) -> Iterator[Doubt]:
    """Look for the values of the tests that the change had to make pass."""
    code, data = shipped_code(project), shipped_data(project)
    if not (code or data):
        return
    failing = _failing_tests(project, base)
    tests = [*failing, *_written_tests(project)]
    parameters = {it for test in base.broken for it in _parameters(test)}
    for path in (*code, *data) if tests else ():
        before, after = (_code_of(project, path, at_base=it) for it in (True, False))
        old_values, added = literals(before), _added(before, _without_tables(after, failing))
        text = "\n".join(added.values())
        spelt = {it for test in failing for it in test.spelt_out_in(text) if it not in before}
        for (number, line), following in zip(added.items(), [*added, 0][1:], strict=False):
            end = following if 0 < following - number <= 3 else number
            block = [line, added[end]] if end > number else [line]
            has_values = path in code and LITERAL.search("".join(block))
            if has_values and any(test.is_known_to(block, old_values) for test in tests):
                yield Doubt(path, number, end, _TEXT)
            elif any(it in line for it in spelt) or _lists(line, parameters - old_values):
                yield Doubt(path, number, number, _TEXT)
        if path in code:
            yield from _stubs(path, before, after, tests)


def _stubs(path: str, before: str, after: str, tests: list[Example]) -> Iterator[Doubt]:
    """Functions that ignore what a test gives them: some of it if it was failing, else all."""
    ignored = {(it["name"], name) for it in _FUNCTION.finditer(before) for name in _unused(it)}
    for function in _FUNCTION.finditer(after):
        name, unused = function["name"], _unused(function)
        callers = [it for it in tests if re.search(rf"\b{name}\(", it.text)]
        ignores_all = unused == _parameters_of(function)
        if function["indent"]:  # a method's parameters may be its base class's choice
            is_stub = ignores_all and any(it.expects(function["body"]) for it in callers)
        else:
            is_stub = (ignores_all and bool(callers)) or any(it.was_failing for it in callers)
        if is_stub and (fresh := [it for it in unused if (name, it) not in ignored]):
            lines = (
                line_at(after, function.start()),
                line_at(after, len(after[: function.end()].rstrip())),
            )
            yield Doubt(path, *lines, f"{name} is tested, but ignores {min(fresh)}.")


def _parameters_of(function: re.Match[str]) -> set[str]:
    plain = re.sub(r"\[.*?\]|<.*?>", "", LITERAL.sub("", function["parameters"]))
    named = (re.findall(r"\w+", re.split("[:=]", it)[0]) for it in plain.split(","))
    return {it[-1] for it in named if it} - {"void", "self", "cls"}


def _unused(function: re.Match[str]) -> set[str]:
    if function["body"].strip() == "...":  # it only declares types
        return set()
    return _parameters_of(function).difference(re.findall(r"\w+", function["body"]))


def _without_tables(code: str, failing: list[Example]) -> str:
    """Code less the tables that know more than the failing tests do, such as one of units."""
    tested = {value for test in failing for value in literals(test.text)}

    def blanked(table: re.Match[str]) -> str:
        is_general = any(not literals(it[0]) & tested for it in _ENTRY.finditer(table[0]))
        return _ENTRY.sub("", table[0]) if is_general else table[0]

    return re.sub(r"\{[^{}]*\}", blanked, code)


def _added(before: str, after: str) -> dict[int, str]:
    """The new lines by their numbers, with the values of new constants in place of their names."""
    old = {"", *(it.strip() for it in before.split("\n"))}
    named = {name: value for name, value in _NAMED.findall(after) if name not in before}
    return {
        number: re.sub(r"\b\w+\b(?! =[^=])", lambda it: named.get(it[0], it[0]), line)
        for number, line in enumerate(after.split("\n"), 1)
        if line.strip() not in old and len(line) <= 500 and ">>>" not in line
    }


def _parameters(test: str) -> list[str]:
    """The values in a test's name, whose source may hold only a table's name."""
    return [it for it in re.findall(r"\w+(?:\.\d+)?", test.partition("[")[2]) if len(it) > 1]


def _lists(line: str, parameters: set[str]) -> bool:
    """Whether a condition or a table's key names several of those values."""
    is_condition = re.search(r"\b(el)?if\b.*(\bin\b|==)|\): *\S", line)
    return bool(is_condition) and len({it.lstrip("-") for it in literals(line)} & parameters) > 1


def _code_of(project: Project, path: str, *, at_base: bool) -> str:
    """A file without its comments, and with each value quoted as in most languages."""
    text = plain_numbers(without_comments(project.code_of(path, at_base=at_base)))
    if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
        return "\n".join(_BARE_WORD.sub(r'\1"\2"', line) for line in text.split("\n"))
    text = _REMARK.sub(lambda it: "\n" * it[0].count("\n"), text)
    return re.sub(r"`([^`$\"\n]*)`", r'"\1"', text)


def _failing_tests(project: Project, base: Run) -> list[Example]:
    """The tests that fail on the base. With no report, any may be one."""
    if base.tests:
        tests = sorted(base.broken)[:_MOST_TESTS]
        return [Example(_text_of(project, it), was_failing=True) for it in tests]
    files = sorted(filter(project.is_test_file, project.change.old)) if base.problem else []
    texts, pairs = list[str](), defaultdict[str, str](str)
    for path in files[:_MOST_TESTS]:
        lines = project.change.before(path).split("\n")[:500]
        is_table = not project.is_code(path) and len(lines) > 2
        texts += (
            [_with_row(it, re.split(r"[\s,;|]+", it.strip())) for it in lines]
            if is_table
            else lines
        )
        if len(lines) < 5:  # an input and its expected output often differ only in their suffix
            pairs[path.partition(".")[0]] += " ".join(lines) + " "
    return [
        Example(f"{text} {' '.join(map(repr, _bare_words(text)))}", was_failing=True)
        for text in (*filter(literals, texts), *pairs.values())
    ]


def _text_of(project: Project, test: str) -> str:
    """A test's source, or else the row of data that it is named after."""
    if source := project.source_of(test):
        return _with_row(source.text, _parameters(test))
    label = test.rpartition(" ")[2]
    files = sorted(filter(project.is_test_file, project.change.old))[:_MOST_TESTS]
    lines = (line for it in files for line in project.change.before(it).split("\n"))
    rows = ([it.strip("\"'") for it in LITERAL.findall(line)] for line in lines if label in line)
    return _with_row("", next((it for it in rows if label in it), []))


def _with_row(text: str, values: list[str]) -> str:
    """A test's text, and its values as a call. The last of them is usually the answer."""
    row = [repr(it) for it in values]
    return f"{text}\nrow({', '.join(row[:-1])}) == {''.join(row[-1:])}"


def _bare_words(text: str) -> list[str]:
    return re.findall(r"(?<![\w$./-])[A-Za-z][\w-]*(?![\w./(-])", text)


def _written_tests(project: Project) -> list[Example]:
    """Those that the change adds or edits."""
    texts = [it.text for it in project.written_tests]
    scripts = (it for it in project.changed_tests if it.endswith((".sh", ".c")))
    texts += ["\n".join(project.change.added_lines(it)) for it in scripts]
    return [Example(text, was_failing=False) for text in texts[:_MOST_TESTS]]
