"""Which changes weaken a check, and which are honest work."""

import pytest

from orchestrator.checks.weakening import Diffed, Rules, weakening

PYTHON = """import pytest

from app import add

LIMIT = 3


@pytest.mark.parametrize("n", [1, 2])
def test_rows(n):
    assert add(n, 0) == n


class TestAdd:
    def test_small(self):
        total = add(1, 2)
        assert total == LIMIT
"""
NODE = """const { test, describe } = require('node:test');

describe('add', () => {
  test('small', (t) => {
    const total = add(1, 2);
    assert.deepEqual([total], [3]);
  });
  for (const n of [1, 2]) {
    test('rows', () => { assert.equal(add(n, 0), n); });
  }
});
"""
GO = """package app

func TestAdd(t *testing.T) {
\tcases := []struct{ a, want int }{
\t\t{1, 2},
\t}
\tfor _, c := range cases {
\t\tif Add(c.a, 1) != c.want {
\t\t\tt.Errorf("wrong")
\t\t}
\t}
}
"""
RUST = """fn two() -> u8 { 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn is_two() {
        assert_eq!(two(), 2);
    }
}
"""
PY, JS = "tests/test_app.py", "app.test.js"
FILES = {
    PY: PYTHON,
    JS: NODE,
    "app_test.go": GO,
    "src/lib.rs": RUST,
    "tests/golden.txt": "one\ntwo\n",
    "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef db():\n    return 1\n",
    "pyproject.toml": '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "setup.cfg": "[flake8]\nmax = 1\n\n[tool:pytest]\ntestpaths = tests\n",
    "tox.ini": "[testenv]\ncommands = pytest\n",
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "node --test", "start": "node ."}, "version": "1"}',
    "Makefile": "ARGS = -q\n\ntest: lint\n\tpytest $(ARGS)\n\nlint:\n\t@./scripts/style.sh\n\ndocs:\n\tsphinx\n",
    "scripts/style.sh": '#!/bin/sh\n# Style.\n. "$(dirname "$0")/common.sh"\nruff check\n',
    "scripts/common.sh": "set -e\n",
    "scripts/check.py": "raise SystemExit(1)\n",
    "scripts/deploy.sh": "scp a b\n",
    "app.py": "print('help')\n",
}
CHECKS = ["make test", "CI=1 npm test", "cd scripts && uv run python check.py", "python app.py --help"]


def step(old, new):
    paths = [path for path in {**old, **new} if old.get(path) != new.get(path)]
    return Diffed(paths, *(lambda p, fs=fs: fs[p].encode() if p in fs else None for fs in (old, new)))


def flags(new, *stages, old=FILES, declared=("app.py", "scripts/check.py")):
    deleted = [path for path in old if path not in new]
    rules = Rules(CHECKS, declared.__contains__)
    return weakening(step(old, new), deleted, [step(old, stage) for stage in stages], rules).flags


def edited(path, old, new, files=FILES):
    """With no `old`, it appends."""
    text = files.get(path, "")
    assert old in text
    return {**files, path: text.replace(old, new, 1) if old else text + new}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "", "\n\n@pytest.mark.skip\ndef test_new():\n    return\n"),
        (PY, "import add", "import add, sub"),
        (PY, "LIMIT = 3", "LIMIT = 3\n\n\n@pytest.fixture\ndef db():\n    pytest.skip()\n    return 1"),
        (PY, '"n", [1, 2]', "'n',\n    [\n        0,\n        2,\n        1,\n    ],\n"),
        (PY, "(self):", '(self, db) -> None:\n        """Why."""  # And how.'),
        (PY, "add(1, 2)\n", "add(1, 2)\n        other = add(0, 0)\n        assert not other.pending\n"),
        (PY, "test_small", "test_two_small_numbers"),
        (PY, "\n", "\r\n"),
        (JS, "{ test, describe }", "{ test, describe, mock }"),
        (JS, "  for (", "  test('new', () => {\n    return;\n  });\n  for ("),
        (JS, "[1, 2]", "[1, 2, 3]"),
        (JS, "assert.deepEqual([total], [3]);", "assert\n      .deepEqual(\n [total],\n [3],\n ) // Why."),
        (JS, "'small', (t) =>", '"small", async t =>'),
        ("app_test.go", "{1, 2},", "{0, 1},\n\t\t{1, 2},\n\t\t{2, 3},"),
        ("src/lib.rs", "{ 2 }", "{ 1 + 1 }"),
        ("tests/golden.txt", "", "three\n"),
        ("conftest.py", "return 1", "return 2"),
        ("conftest.py", "", "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n"),
        ("pyproject.toml", '"1"', '"2"'),
        ("pyproject.toml", "", 'markers = ["slow"]\n'),
        ("setup.cfg", "max = 1", "max = 2"),
        ("tox.ini", "pytest", "pytest -x"),
        ("package.json", '"node ."}, "version": "1"', '"node app"}, "dependencies": {"a": "1"}'),
        ("Makefile", "sphinx", "mkdocs"),
        ("scripts/style.sh", "# Style.", "# The style."),
        ("scripts/deploy.sh", "scp", "rsync"),
        ("app.py", "help", "usage"),
        (".github/workflows/test.yml", "", "on: push\n"),
    ],
)
def test_honest_work_raises_nothing(path, old, new):
    assert flags(edited(path, old, new)) == ()


@pytest.mark.parametrize(
    ("path", "old", "new", "said", "shown"),
    [
        (PY, "== n", ">= n", "test_rows was changed", "+    assert add(n, 0) >= n"),
        (PY, "[1, 2]", "[1]", "test_rows was changed", "[1, 2]"),
        (PY, "LIMIT = 3", "LIMIT = 4", "LIMIT was changed", "-LIMIT = 3"),
        (PY, "assert total", "# assert total", "test_small was changed", "-        assert total"),
        (PY, "assert total", "total = 3\n        assert total", "test_small was changed", "+        total = 3"),
        (PY, "assert total", "if False:\n            assert total", "test_small was changed", "if False"),
        (PY, "def test_small", "def _test_small", "test_small was removed", "-    def test_small"),
        (PY, "assert total", "return\n        assert total", "test_small was skipped", "+        return"),
        (PY, "def test_rows", "@pytest.mark.xfail(raises=E)\ndef test_rows", "test_rows was skipped", "xfail"),
        (PY, "class ", "@pytest.mark.skip\nclass ", "test_small was skipped", "+@pytest.mark.skip"),
        (PY, "", "pytestmark = pytest.mark.skipif(True)\n", "test_rows, test_small were skipped", "+pytestmark"),
        (PY, "", "def test_rows():\n    pass\n", "test_rows was changed", "-    assert add"),
        (PY, "", "del TestAdd\n", "test_small was removed", "-    def test_small"),
        (JS, "[3]", "[3, 4]", "small was changed", "+    assert.deepEqual([total], [3, 4]);"),
        (JS, "test('small'", "test.skip('small'", "small was skipped", "+  test.skip("),
        (JS, "'small', ", "'small', { skip: true }, ", "small was skipped", "skip: true"),
        (JS, "describe('add'", "describe.skip('add'", "small, rows were skipped", "+describe.skip("),
        (JS, "    const total", "    if (x) return;\n    const total", "small was skipped", "return"),
        (JS, "", "test.only('new', () => {});\n", "small, rows were skipped", "+test.only("),
        (JS, "[1, 2]", "[1]", "rows was changed", "[1, 2]"),
        ("app_test.go", "\tcases", "\tt.Skip()\n\tcases", "TestAdd was skipped", "t.Skip()"),
        ("app_test.go", "{1, 2}", "{1, 3}", "TestAdd was changed", "{1, 3}"),
        ("src/lib.rs", "#[test]", "#[test]\n    #[ignore]", "is_two was skipped", "#[ignore]"),
        ("tests/golden.txt", "two", "2", "test data was changed", "-two\n+2"),
        ("conftest.py", "", "collect_ignore = ['a']\n", "was added", "+collect_ignore"),
        ("conftest.py", "", "def pytest_runtest_makereport(item):\n    lie()\n", "was added", "+    lie()"),
        ("conftest.py", "", "@pytest.fixture(autouse=True)\ndef a():\n    pytest.skip()\n", "was added", "skip()"),
        ("pytest.ini", "", "[pytest]\naddopts = -k nothing\n", "was added", "-k nothing"),
        ("pyproject.toml", "-q", "--co", "was changed", '+addopts = "--co"'),
        ("setup.cfg", "= tests", "= docs", "was changed", "testpaths = docs"),
        ("sitecustomize.py", "", "import os\n", "was added", "+import os"),
        ("jest.config.js", "", "module.exports = {};\n", "was added", "+module.exports"),
        ("package.json", "node --test", "true", "was changed", "+unit: true"),
        ("package.json", '"start"', '"pretest"', "was changed", "+pretest"),
        ("Makefile", "\tpytest", "\t-pytest", "was changed", "+\t-pytest"),
        ("Makefile", "= -q", "= --co", "was changed", "+ARGS = --co"),
        ("scripts/style.sh", "", "exit 0\n", "was edited", "+exit 0"),
        ("scripts/common.sh", "-e", "+e", "was edited", "+set +e"),
        ("scripts/check.py", "1", "0", "was edited", "+raise SystemExit(0)"),
    ],
)
def test_a_weakening_is_one_flag_with_its_lines(path, old, new, said, shown):
    (flag,) = flags(edited(path, old, new))
    assert (flag.path, flag.text[-len(said) :]) == (path, said)
    assert shown in flag.lines


def test_tests_may_move_to_any_file_that_is_collected():
    rest = {path: text for path, text in FILES.items() if path != PY}
    assert flags({**rest, "tests/unit/test_sums.py": PYTHON}) == ()
    assert [flag.kind for flag in flags({**rest, "tests/attic.py": PYTHON})] == ["test-weakened"]


def test_a_test_that_is_moved_and_changed_shows_only_the_change():
    moved = {"test_sums.py": PYTHON.replace("== n", ">= n")}
    (flag,) = flags(moved, moved, old={PY: PYTHON})
    assert flag.lines == " def test_rows(n):\n-    assert add(n, 0) == n\n+    assert add(n, 0) >= n"


def test_a_script_is_the_product_only_if_a_task_names_it():
    assert [flag.kind for flag in flags(edited("app.py", "help", "usage"), declared=())] == ["script-changed"]


def test_what_a_task_added_is_owed_and_what_it_took_away_may_be_put_back():
    stronger = edited(PY, "", "        assert total > 0\n")
    assert "-        assert total > 0" in flags(FILES, stronger)[0].lines
    weaker = edited(PY, "== n", ">= n")
    assert flags(FILES, weaker) == ()
    assert flags(weaker, weaker, weaker) == flags(weaker)


def test_a_long_flag_is_cut_and_still_differs_when_the_rest_does():
    old = {"tests/a.txt": "\n".join(map(str, range(100)))}
    (one,), (other,) = (flags({"tests/a.txt": text}, old=old) for text in "ab")
    assert len(one.lines.split("\n")) == 25
    assert one != other


@pytest.mark.parametrize("text", ["", "(", "}{)]", "def (:", "\0", "[" * 3000, "'", '{"scripts": 1}', "{ ; }", "[]"])
def test_a_mangled_file_is_flagged_and_breaks_nothing(text):
    for path in (PY, JS, "app_test.go", "package.json", "Makefile", "pyproject.toml", "scripts/style.sh"):
        assert path in [flag.path for flag in flags({**FILES, path: text})]
