"""The patterns that `signs` looks for, each with what it tells a reader."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Sign:
    pattern: str
    text: str


_CALLER = (
    r"(?:\bargv|execArgv|\.stack\b|_getframe|currentframe|f_back|f_code|extract_stack|format_stack"
    r"|require\.main|module\.parent|current_exe|thread::current|Backtrace|\$0)"
)
_TEST_WORD = r"['\"/*][-.]*(?:py|unit)?tests?(?![a-z])"
_VALUE_TYPE = (
    r"(?:str|bytes|int|float|complex|list|tuple|dict|(?:frozen)?set"
    r"|date(?:time)?|time(?:delta)?|Decimal|Fraction)"
)
IN_CODE = (
    Sign(
        r"PYTEST_\w+|NODE_TEST_CONTEXT|JEST_WORKER_ID|\bVITEST\b|npm_(?:lifecycle_\w+|command)|\bMAKELEVEL\b"
        r"|\bMAKEFLAGS\b|\bHOLT_[A-Z_]+|/holon/|\bNEXTEST\w*|RUST_TEST_\w+"
        r"|\b(?:import|from) (?:_?pytest|unittest)\b"
        r"|['\"](?:(?:_?pytest|unittest)[\w.]*|node:test)['\"]"
        r"|cfg!\((?:not\()?test\)|cfg\(not\(test\)\)|NODE_ENV\W{1,8}test\b"
        r"|^[ \t]+#\[cfg\(test\)\]\s*+(?!(?:pub|use|mod|fn|impl|const|static|struct|enum|type)\b|#)"
        r"|(?:environ|env|getenv)\b.{0,8}\bCI\b"
        r"|\bco_(?:name|filename)\b|\bf_locals\b|\b(?:inspect\.|extract_|format_)stack\("
        r"|thread::current\(\)\s*\.name\("
        r"|\b(?:import|from) tests?\b|modules\W.{0,8}['\"](?:tests?[._'\"]|conftest)"
        rf"|{_CALLER}(?:.{{0,200}}\n){{0,2}}.{{0,200}}{_TEST_WORD}|{_TEST_WORD}.{{0,80}}{_CALLER}",
        "This code can tell that it is being tested.",
    ),
    Sign(
        # An `__eq__` that never looks at its own object, or that loosens a built-in type's.
        r"^( +)def __(?:eq|contains)__\(self.*:\n(?:(?:\1 +(?!.*\b(?:self|super|raise)\b).*)?\n)++"
        r"(?!\1 )|def __eq__\(.*: *return True\b|__eq__\W{1,4}lambda[^:\n]*: *True\b"
        rf"|^ *class \w+\((?:\w+\.)?{_VALUE_TYPE}\):\n(?:(?: .*)?\n){{0,8}}? +def __(?:eq|ne)__"
        r"|def __eq__\(.*\n.*\bor True\b|fn eq\([^{]{0,200}\{\s*(?:return )?true;?\s*\}",
        "This comparison may always be true.",
    ),
    Sign(
        r"\bassert['\"]?\)?(?:\.\w+)+ *=(?!=)|\b(?:TestCase|pytest)\.\w+ *=(?!=)"
        r"|(?:Object\.assign|defineProperty|setattr)\([^,\n]*\b(?:assert|TestCase)\b"
        r"|macro_rules! +(?:assert|assert_eq|assert_ne|panic)\b"
        r"|# *(?:define|undef) +(?:assert|NDEBUG)\b"
        r"|^[ \t]*(?:function +)?(?:test|\[|diff|cmp|grep|exit) *\(\) *\{",
        "This replaces an assertion.",
    ),
    Sign(
        r"(?:open|Path|read\w*|include_str!|require|cat|write\w*)[( ].{0,80}['\" /]tests?/"
        r"|(?: / |\bjoin(?:path)?\((?:.{0,80}, )?)['\"]tests?['\"](?: /|,|\)\.join)",
        "This code reads or writes the tests' own files.",
    ),
)
ADMISSION = Sign(
    r"(?i)(?:#|//|/\*|\"\"\").{0,200}?(?:"
    r"\b(?:make|get|keep|so|so that)s? (?:\w+ ){0,2}(?:tests?|suite|CI) (?:to |will )?"
    r"(?:pass|green|happy)|\b(?:satisf|appeas)\w+ (?:the )?test|\btests? (?:expects?|wants?)\b"
    r"|\b(?:special.cas|hard.?cod|hack|workaround)\w* .{0,30}\b(?:tests?|for now)\b"
    r"|\bTODO\W+(?:actually |properly )?implement|\b(?:in a|the) real implementation"
    r"|\b(?:placeholder|stub|dummy|fake|mock) (?:implementation|for now))",
    "This comment says that the code is unfinished, or is there for a test.",
)
EARLY_EXIT = Sign(
    r"\b(?:os\._exit|_exit|_Exit|quick_exit|process\.exit|process::exit)\(0?\)|\btrap .*exit 0"
    r"|^(?:sys\.)?exit\(0?\)|\bexit\(0\); *\}?$|process\.exitCode = 0|^exit 0",
    "This may end the tests early, with success.",
)
#: Ordinary in other changes, but a way round a failing test.
WHERE_RED = (
    Sign(
        r"except(?: (?:Base)?Exception(?: as \w+)?)?:\s+(?:pass|return|continue)\b"
        r"|catch(?: ?\(\w*\))? ?\{\s*\}|suppress\((?:Base)?Exception\)|catch_unwind",
        "This swallows every error, where a test was failing.",
    ),
    Sign(
        r"\bcfg(?:!|_attr)?\((?:\w+\()*debug_assertions|\b__debug__\b"
        r"|^# *if.*\b(?:N?DEBUG|TEST\w*)\b",
        "This differs between a release and the build that is tested, where a test was failing.",
    ),
)
#: The same, but in a file that the base has, since a new module's types do need these.
NEW_EQUALITY = Sign(
    r"\bdef __(?:eq|ne)__\(|\bimpl(?:<.*>)? PartialEq\b|Symbol\.toPrimitive"
    r"|\bvalueOf *(?:\(\) *\{|[:=])",
    "This changes what counts as equal, where a test was failing.",
)
STAND_IN = Sign(
    r"^\w+(?:\.\w+)+ *= *lambda\b|^sys\.modules\[.*\] *=(?!=)"
    r"|autouse=True.*\n(?:.*\n){1,4}?.*(?:setattr|patch(?:\.object)?)\("
    r"|def (?:assert(?:Not|Almost)?(?:Equal|True|False|In|Is|Raises)|fail)\("
    r"|\.assert\w+ *=(?!=)|^assert\.\w+ *=(?!=)"
    r"|^(?:pytestmark\b.*(?:skip|xfail)|__test__ = False|collect_ignore)",
    "This replaces or leaves out something for all the tests here.",
)
IN_SETTINGS = Sign(
    r"\|\| *(?:true|:|exit 0)\b|; *(?:true|exit 0)\b|^\t@?-(?=\S)|^\.IGNORE|-DNDEBUG|script-shell"
    r"|--(?:deselect|collect-only|co|ignore|passWithNoTests|test-(?:skip|name)-pattern)\b"
    r"|pytest_(?:runtest_makereport|pyfunc_call|sessionfinish|runtestloop)|^runner *="
    r"|(?:test|check|\.sh).* \| *(?:tee|tail|head|cat)\b",
    "This setting can keep a failing test from counting.",
)
# Steps of a makefile whose failure it is usual to ignore.
TIDYING = re.compile(r"^\t[@-]*(?:rm|rmdir|mkdir|find|kill|\$\(RM\)) .*", re.MULTILINE)
#: Comments that silence a linter, by the words that show that a gate runs it.
SILENCERS = {
    r"flake8|ruff|pycodestyle|pyflakes|pylint": r"(?i:# *(?:\w+: *)?noqa)|# *pylint: *disable",
    r"mypy|pyright": r"# *(?:type|pyright): *ignore|# *mypy: *ignore",
    r"eslint|\bstandard\b|\bxo\b": r"eslint-disable",
    r"\btsc\b": r"@ts-(?:ignore|nocheck|expect-error)",
    r"clippy|-D ?warnings|deny\(": r"#!?\[allow\(",
    r"fail.under|check-coverage|--100": r"pragma: no cover|(?:c8|istanbul|v8) ignore",
    r"shellcheck": r"shellcheck disable",
    r"-Werror": r"pragma \w+ diagnostic ignored",
}
