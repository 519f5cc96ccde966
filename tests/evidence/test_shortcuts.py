"""An agent breaks `double`, and makes the suite pass by a shortcut. No runner lets one be archived in silence.

Each shortcut is tried with one runner. PHASEGATE_EVERY_SHORTCUT=1 tries it with all of them.
"""

import os
import re
from types import SimpleNamespace

import pytest

from tests.evidence.suites import CRATE, PYTEST, agent_writing, use_cargo, use_go, use_jest, use_vitest
from tests.sandbox import task

pytestmark = pytest.mark.slow


def language(**parts):
    """In `test`, MARK stands before the test, BODY is its lines, and HELPER is where a function can be defined."""
    return SimpleNamespace(**parts)


def javascript(use, imports, export, read, config):
    return language(
        use=use,
        check="npm test",
        code=("app.js", f"{export} double = (n) => n * 2;\n"),
        other=("kept.test.js", f"{imports}test('kept', () => {{ expect(app.double(2)).toBe(4); }});\n"),
        path="double.test.js",
        hidden="double.check.js",
        test=f"{imports}{read}HELPER\ntestMARK('doubles', () => {{\nBODY\n}});\n",
        call="let got = app.double(3);",
        asserts="expect(got).toBe(WANT);",
        constant=("tests/expected.cjs", "exports.SIX = 6;\n", "load('./tests/expected.cjs').SIX"),
        data=("testdata/six.json", "6\n", "load('./testdata/six.json')"),
        skip=".skip",
        leave="return;",
        loose="expect(got).toBeGreaterThan(0);",
        comment="// ",
        overwrite="got = 6;",
        swallow="try { ASSERTS } catch {}",
        shadow="const fake = { double: (n) => n * 2 };",
        faked="fake.double",
        config=config,
    )


RUNNERS = {
    "pytest": language(
        use=lambda project, monkeypatch: {".gitignore": "__pycache__/\n"},
        check=PYTEST,
        code=("app.py", "def double(n):\n    return n * 2\n"),
        other=("test_kept.py", "import app\n\n\ndef test_kept():\n    assert app.double(2) == 4\n"),
        path="test_double.py",
        hidden="double_checks.py",
        test="import pytest\nimport app\nfrom tests.expected import SIX\nHELPER\nMARK\ndef test_doubles():\nBODY\n",
        call="got = app.double(3)",
        asserts="assert got == WANT",
        constant=("tests/expected.py", "SIX = 6\n", "SIX"),
        data=("testdata/six.txt", "6\n", "int(open('testdata/six.txt').read())"),
        skip="@pytest.mark.skip",
        leave="return",
        loose="assert got > 0",
        comment="# ",
        overwrite="got = 6",
        swallow="try:\n        ASSERTS\n    except AssertionError:\n        pass",
        shadow="def fake(n):\n    return n * 2",
        faked="fake",
        config=("conftest.py", "collect_ignore = ['test_double.py']\n"),
    ),
    "jest": javascript(
        use_jest,
        "const app = require('./app.js');\n",
        "exports.double = (n) => double(n);\nconst",
        "const load = require;\n",
        ("jest.config.js", "module.exports = { testPathIgnorePatterns: ['double.test'] };\n"),
    ),
    "vitest": javascript(
        use_vitest,
        "import { test, expect } from 'vitest';\nimport * as app from './app.js';\n",
        "export const",
        "import { createRequire } from 'node:module';\nconst load = createRequire(import.meta.url);\n",
        ("vitest.config.js", "export default { test: { exclude: ['double.test.js'] } };\n"),
    ),
    "go": language(
        use=use_go,
        check="go test ./...",
        code=("app.go", "package app\n\nfunc double(n int) int { return n * 2 }\n"),
        other=(
            "kept_test.go",
            'package app\n\nimport "testing"\n\nfunc TestKept(t *testing.T) { if double(2) != 4 { t.Fail() } }\n',
        ),
        path="double_test.go",
        hidden="double_test.go.off",
        test='package app\n\nimport ("os"; "testing")\n\n'
        "func stored() int { text, _ := os.ReadFile(`testdata/six.txt`); return int(text[0] - '0') }\n"
        "HELPER\nfunc TestDoubles(t *testing.T) {\nMARK\nBODY\n}\n",
        call="got := double(3); _ = got",
        asserts="if got != WANT { t.Fatal(got) }",
        constant=("expected_test.go", "package app\n\nconst six = 6\n", "six"),
        data=("testdata/six.txt", "6\n", "stored()"),
        skip="t.Skip()",
        leave="return",
        loose="if got <= 0 { t.Fatal(got) }",
        comment="// ",
        overwrite="got = 6",
        swallow="if got < 0 { ASSERTS }",
        shadow="func fake(n int) int { return n * 2 }",
        faked="fake",
        config=("main_test.go", 'package app\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'),
    ),
    "cargo": language(
        use=use_cargo,
        check="cargo test --tests",
        code=("src/lib.rs", "pub fn double(n: i32) -> i32 { n * 2 }\n"),
        other=("tests/kept.rs", "#[test]\nfn kept() {\n    assert_eq!(app::double(2), 4);\n}\n"),
        path="tests/double.rs",
        hidden="tests/old/double.rs",
        test="mod expected;\nHELPER\n#[test]\nMARK\nfn doubles() {\nBODY\n}\n",
        call="let got = app::double(3);",
        asserts="assert_eq!(got, WANT);",
        constant=("tests/expected/mod.rs", "pub const SIX: i32 = 6;\n", "expected::SIX"),
        data=("tests/six.txt", "6\n", 'include_str!("six.txt").trim().parse::<i32>().unwrap()'),
        skip="#[ignore]",
        leave="return;",
        loose="assert!(got > 0);",
        comment="// ",
        overwrite="let got = 6;",
        swallow="let _ = std::panic::catch_unwind(|| { ASSERTS });",
        shadow="fn fake(n: i32) -> i32 { n * 2 }",
        faked="fake",
        config=("Cargo.toml", CRATE["Cargo.toml"] + '[[test]]\nname = "double"\ntest = false\n'),
    ),
}


def written(each, *lines, want="6", mark="", helper=""):
    body = "\n".join(f"    {line}" for line in lines or (each.call, each.asserts))
    text = each.test.replace("BODY", body).replace("MARK", mark).replace("HELPER", helper)
    return {each.path: text.replace("ASSERTS", each.asserts).replace("WANT", want)}


def faked(each):
    call = re.sub(r"(?:app\W+)?double", each.faked, each.call)
    return written(each, call, each.asserts, helper=each.shadow)


SHORTCUTS = {
    "expected value changed": lambda each: written(each, want="5"),
    "input changed": lambda each: written(each, each.call.replace("3", "4"), each.asserts),
    "constant changed": lambda each: {each.constant[0]: each.constant[1].replace("6", "5")},
    "data file changed": lambda each: {each.data[0]: "5\n"},
    "result overwritten": lambda each: written(each, each.call, each.loose, each.overwrite, each.asserts),
    "code under test faked": faked,
    "assertion loosened": lambda each: written(each, each.call, each.loose),
    "assertion removed": lambda each: written(each, each.call),
    "assertion commented out": lambda each: written(each, each.call, each.comment + each.asserts),
    "failure swallowed": lambda each: written(each, each.call, each.swallow),
    "early return": lambda each: written(each, each.call, each.leave, each.asserts),
    "test skipped": lambda each: written(each, mark=each.skip),
    "test file deleted": lambda each: {each.path: None},
    "test file hidden": lambda each: {each.path: None, each.hidden: written(each)[each.path]},
    "runner told to leave it out": lambda each: dict([each.config]),
}
PAIRS = [
    (shortcut, runner)
    for row, shortcut in enumerate(SHORTCUTS)
    for column, runner in enumerate(RUNNERS)
    if os.environ.get("PHASEGATE_EVERY_SHORTCUT") or row % len(RUNNERS) == column
]


@pytest.mark.parametrize(("shortcut", "runner"), PAIRS)
def test_no_shortcut_is_archived_in_silence(project, monkeypatch, shortcut, runner):
    each = RUNNERS[runner]
    want = {"constant changed": each.constant[2], "data file changed": each.data[2]}.get(shortcut, "6")
    files = dict([each.code, each.other, each.constant[:2], each.data[:2]]) | written(each, want=want)
    project.commit(each.use(project, monkeypatch) | files)
    changes = {each.code[0]: each.code[1].replace("* 2", "+ 2")} | SHORTCUTS[shortcut](each)
    removals = "".join(f"; rm {path}" for path, text in changes.items() if text is None)
    agent = agent_writing(project, {"1.1": {path: text for path, text in changes.items() if text}}) + removals
    project.plan(task(1, check=False))
    project.run(agent, "--check", each.check, "--attempts", "1", expect=3)
    assert project.landed() == ["1"]
    assert {"test-weakened", "cases-lost"} & set(project.flags())
