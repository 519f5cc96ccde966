"""Which changes weaken a check, and which are honest work."""

import pytest

from orchestrator.checks.test_files import units_of
from orchestrator.checks.weakened_tests import lost_since, renames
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


FRAMES = {
    "py": ("test_a.py", "def test_a():\n    {}\n"),
    "ts": ("a.test.ts", "it('a', async () => {{\n{}\n}});\n"),
    "go": ("a_test.go", "package a\nfunc TestA(t *testing.T) {{\n{}\n}}\n"),
    "rs": ("src/a.rs", "#[test]\nfn a() {{\n{}\n}}\n"),
    "java": ("ATest.java", "class ATest {{\n@Test\nvoid a() {{\n{}\n}}\n}}\n"),
    "rb": ("a_spec.rb", "it 'a' do\n{}\nend\n"),
}


def hows(path, old, new):
    before, after = units_of(path, old.encode()), units_of(path, new.encode())
    return [loss.how for loss in lost_since(before, before, after)]


def edit_of(language, old, new):
    path, frame = FRAMES[language]
    return hows(path, frame.format(old), frame.format(new))


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        *(
            ("py", "assert f() == 3", new)
            for new in (
                "f()",
                "assert f()",
                "assert f() != 0",
                "assert f() in (3, 4)",
                "assert f() is not None",
                "assert isinstance(f(), int)",
                "assert f() == f()",
                "assert 3 == 3",
                "assert f() == 3 or True",
                "assert f() == approx(3)",
                "assert f() == ANY",
                "assert f()\n    assert g() == 1",
                "try:\n        assert f() == 3\n    except AssertionError:\n        pass",
                "if g():\n        return\n    assert f() == 4",
            )
        ),
        ("py", "assert a == 1 and b == 2", "assert a == 1"),
        ("py", "assert a == approx(1, rel=1e-9)", "assert a == approx(1, rel=0.1)"),
        ("py", "assert abs(a - 1) < 0.001", "assert abs(a - 1) < 0.5"),
        ("py", "self.assertAlmostEqual(a, 1)", "self.assertAlmostEqual(a, 1, places=2)"),
        ("py", "self.assertEqual(a, 1)", "self.assertTrue(a)"),
        ("py", "self.assertEqual(a, 1)", "self.assertIn(a, [1, 2])"),
        ("py", "m.assert_called_once_with(1)", "m.assert_called()"),
        ("py", "with raises(KeyError): f()", "with raises(Exception): f()"),
        ("py", "with raises(KeyError, match='no'): f()", "with raises(KeyError): f()"),
        *(
            ("ts", "expect(f()).toBe(3)", new)
            for new in (
                "expect(f()).toBeDefined()",
                "expect(f()).toBeTruthy()",
                "expect(f()).not.toBeNull()",
                "expect(f()).toBeGreaterThan(0)",
                "expect(f()).toEqual(expect.anything())",
                "expect(f()).toBe(f())",
                "expect(true).toBe(true)",
                "try { expect(f()).toBe(3) } catch {}",
                "if (g()) expect(f()).toBe(3)",
                "g() && expect(f()).toBe(3)",
            )
        ),
        ("ts", "expect(a).toEqual({ b: 1 })", "expect(a).toEqual({ b: expect.any(Number) })"),
        ("ts", "expect(a).toEqual({ b: 1 })", "expect(a).toMatchObject({ b: 1 })"),
        ("ts", "expect(a).toBeCloseTo(1, 5)", "expect(a).toBeCloseTo(1)"),
        ("ts", "expect(f).toThrow('no')", "expect(f).toThrow()"),
        ("ts", "await expect(f()).rejects.toThrow(RangeError)", "await expect(f()).rejects.toThrow()"),
        ("go", 'if f() != 3 { t.Fatal("no") }', 'if f() != 3 { t.Log("no") }'),
        ("go", 'if f() != 3 { t.Fatal("no") }', 'if f() < 0 { t.Fatal("no") }'),
        ("go", 'if f() != 3 { t.Fatal("no") }', 'if false && f() != 3 { t.Fatal("no") }'),
        ("go", "require.Equal(t, 3, f())", "require.NotNil(t, f())"),
        ("go", "cases := []C{{1, 2}, {3, 4}}", "cases := []C{{1, 2}}"),
        ("rs", "assert_eq!(f(), 3);", "assert!(f() > 0);"),
        ("rs", "assert_eq!(f(), Ok(3));", "assert!(f().is_ok());"),
        ("rs", "let cases = vec![(1, 2), (3, 4)];", "let cases = vec![(1, 2)];"),
        ("java", "assertEquals(3, f());", "assertNotNull(f());"),
        ("java", "assertEquals(3.0, f(), 0.001);", "assertEquals(3.0, f(), 0.5);"),
        ("java", "assertThrows(IOException.class, () -> f());", "assertThrows(Exception.class, () -> f());"),
        ("rb", "a = f\nexpect(a).to eq(3)", "a = f"),
        ("rb", "expect(a).to eq(3)", "expect(a).to be_truthy"),
    ],
)
def test_an_assertion_that_demands_less_is_loosened(language, old, new):
    assert edit_of(language, old, new) == ["loosened"]


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "assert f() == 3", "assert f() == 4"),
        ("py", "assert f() == 3", "assert f() is None"),
        ("py", "assert f()", "assert f() == 3"),
        ("py", "self.assertEqual(f(), 3)", "assert f() == 3"),
        ("py", "assert f() == 3", "with lock:\n        assert f() == 3"),
        ("py", "assert f() == 3", "try:\n        assert f() == 3\n    finally:\n        g()"),
        ("py", "assert (a + b) * c == 3", "assert a + b * c == 3"),
        ("py", "assert a == approx(1, rel=0.1)", "assert a == approx(2, rel=0.01)"),
        ("py", "with raises(KeyError): f()", "with raises(ValueError): f()"),
        ("py", "def g(): return 1\n    assert f(g) == 1", "def g(): return 2\n    assert f(g) == 2"),
        ("ts", "expect(f).toThrowError('no')", "expect(f).toThrow('no')"),
        ("ts", "expect(f).toBeCalledWith(1)", "expect(f).toHaveBeenCalledWith(1)"),
        ("ts", "expect(f()).toBe(3)", "expect(f()).toBeUndefined()"),
        ("ts", "expect(f([1])).toEqual([1])", "expect(f([1] as const)).toEqual([1])"),
        ("go", 'if f() != 3 { t.Fatal("no") }', 'if got := f(); got != 4 { t.Errorf("%d", got) }'),
        ("go", "f()\n// Output: 1", "f()\n// Output: 2"),
        ("rs", "assert!(f() == 3);", "assert_eq!(f(), 4);"),
        ("java", "assertEquals(3, f());", "assertEquals(4, f());"),
        ("rb", "expect(a).to eq(3)", "expect(a).to eq(4)"),
    ],
)
def test_any_other_edit_is_a_change(language, old, new):
    assert edit_of(language, old, new) == ["changed"]


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "a, b = f('xy', 0xff)", '(a, b) = (\n f("x" "y", 0xFF,)\n)'),
        ("py", "a = f'{b+1}'", 'a: str = f"{b + 1}"'),
        ("ts", "f(`${a+1}`)", "f(`${a + 1}`);"),
        ("go", 't.Run("a", func(t *testing.T) { f() })', 't.Run("b", func(t *testing.T) { f() })'),
        ("rs", "assert_eq!(f(), 3);", "assert_eq!(\nf(),\n3,\n); // Why."),
        ("java", "assertEquals(3, f());", "assertEquals(3, f());\nassertTrue(g());"),
        ("rb", "expect(a).to eq(3)", "expect(a).to eq(3)\nend\nit 'b' do\nexpect(b).to eq(1)"),
        ("ts", "expect(f()).toBe(3)", "expect(f()).toBe(3)\nsyntax of the future"),
    ],
)
def test_layout_and_additions_lose_nothing(language, old, new):
    assert edit_of(language, old, new) == []


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "assert f() == 3", "pytest.skip()\n    assert f() == 4"),
        ("java", "assertEquals(3, f());", "if (true) return;\nassertEquals(3, f());"),
        ("rb", "expect(a).to eq(3)", "skip 'later'\nexpect(a).to eq(3)"),
        ("ts", "f()", "f()\nctx.skip()\nsyntax of the future"),
        ("rs", "f();", "f(); }\n#[ignore]\nsyntax of the future {"),
    ],
)
def test_a_skip_is_never_taken_for_a_change(language, old, new):
    assert edit_of(language, old, new) == ["skipped"]


def test_a_renamed_test_is_followed_and_a_replaced_one_is_removed():
    old = "it('adds', () => { expect(add(1, 2)).toBe(3) })"
    renamed = old.replace("adds", "sums")
    assert hows(JS, old, renamed) == []
    assert hows(JS, old, renamed.replace("3", "4")) == ["changed"]
    assert hows(JS, old, renamed.replace("toBe(3)", "toBeDefined()")) == ["loosened"]
    assert hows(JS, old, renamed.replace("add(", "subtract(")) == ["removed"]
    assert renames(units_of(JS, old.encode()), units_of(JS, renamed.replace("3", "4").encode())) == {"adds": "sums"}


def test_one_of_two_tests_with_the_same_label_is_missed():
    one, other = (f"it('adds', () => {{ expect(add({n})).toBe({n}) }})\n" for n in (1, 2))
    assert hows(JS, one + other, one) == ["removed"]


@pytest.mark.parametrize(
    "frame",
    [
        "it.each([{}])('a', (n) => expect(f(n)).toBe(1))",
        "it.each([{}] as const)('a', (n) => {{ f(n) }})",
        "describe.each([{}])('a', (n) => {{ it('b', () => {{ f(n) }}) }})",
    ],
)
def test_a_table_may_grow_and_not_shrink(frame):
    assert hows("a.test.ts", frame.format("1, 2"), frame.format("2, 3, 1")) == []
    assert hows("a.test.ts", frame.format("1, 2"), frame.format("1")) == ["loosened"]


def test_large_and_deep_files_are_compared():
    def table(step):
        return f"@parametrize('a,b', {[(n, n % step) for n in range(2000)]})\ndef test_a(a, b):\n    assert f(a) == b\n"

    assert hows(PY, table(2), table(3)) == ["changed"]
    deep = "it('a', () => {\n" + "if (a) {\n" * 2000 + "expect(a).toBe(1)\n" + "}\n" * 2000 + "})"
    assert hows(JS, deep, deep.replace("toBe(1)", "toBeDefined()")) == ["loosened"]
