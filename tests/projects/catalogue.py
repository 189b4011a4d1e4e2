"""The released packages that `make projects` tries, and the function that it breaks in each."""

from typing import NamedTuple


class Package(NamedTuple):
    index: str
    name: str
    version: str
    built_with: str
    path: str
    function: str


PACKAGES = [
    Package("pypi", "attrs", "26.1.0", "Hatch with hatch-vcs, uv", "src/attr/filters.py", "include"),
    Package("pypi", "cachetools", "8.0.5", "setuptools", "src/cachetools/keys.py", "hashkey"),
    Package("pypi", "click", "8.5.1", "Flit, uv", "src/click/formatting.py", "wrap_text"),
    Package("pypi", "django-filter", "26.2", "Flit", "django_filters/utils.py", "verbose_field_name"),
    Package("pypi", "findpython", "0.9.0", "PDM", "src/findpython/utils.py", "parse_major"),
    Package("pypi", "humanize", "4.17.0", "Hatch with hatch-vcs", "src/humanize/number.py", "apnumber"),
    Package("pypi", "markupsafe", "3.0.4", "setuptools with C, uv", "src/markupsafe/_speedups.c", "escape_unicode"),
    Package("pypi", "more-itertools", "11.2.1", "Flit", "more_itertools/more.py", "ilen"),
    Package("pypi", "pluggy", "1.7.0", "setuptools-scm, uv", "src/pluggy/_tracing.py", "setwriter"),
    Package("pypi", "pyproject-hooks", "1.3.3", "Flit", "src/pyproject_hooks/_impl.py", "read_json"),
    Package("pypi", "python-slugify", "9.2.1", "setuptools", "slugify/slugify.py", "slugify"),
    Package("pypi", "simplejson", "4.3.0", "setup.py with C", "simplejson/_speedups.c", "py_encode_basestring_ascii"),
    Package("pypi", "six", "1.17.0", "setup.py", "six.py", "add_move"),
    Package("pypi", "sqlparse", "0.6.1", "Hatch, uv", "sqlparse/utils.py", "remove_quotes"),
    Package("pypi", "tomlkit", "0.15.3", "Poetry", "tomlkit/api.py", "integer"),
    Package("pypi", "toolz", "1.2.0", "setuptools, a dependency group", "toolz/itertoolz.py", "second"),
    Package("crates", "fnv", "1.0.7", "Cargo, no src folder", "lib.rs", "finish"),
    Package("crates", "heck", "0.5.0", "Cargo, inline tests", "src/lib.rs", "capitalize"),
    Package("crates", "semver", "1.0.28", "Cargo", "src/eval.rs", "matches_req"),
    Package("crates", "strsim", "0.11.1", "Cargo", "src/lib.rs", "hamming"),
]  # fmt: skip
