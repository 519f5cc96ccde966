"""Taking the tests of one version of a source file into another."""

import subprocess
import sys

import pytest

from orchestrator.checks.inline_tests import with_tests_of


def rust(value, expected):
    return (
        f"/// Doubles.\n/// ```\n/// assert_eq!(a::two(), {expected});\n/// ```\npub fn two() -> u8 {{ {value} }}\n\n"
        f"#[test]\nfn loose() {{ assert_eq!(two(), {expected}); }}\n\n"
        f"mod inner {{\n    #[cfg(test)]\n    mod tests {{ const WANT: u8 = {expected}; }}\n}}\n"
    ).encode()


def python(value, expected):
    method = f'    def get(self):\n        """\n        >>> {{0}}().get()\n        {expected}\n        """\n'
    return "".join(f"class {name}:\n{method.format(name)}        return {value}\n" for name in "AB").encode()


@pytest.mark.parametrize(("path", "version"), [("src/lib.rs", rust), ("app.py", python)])
def test_tests_go_either_way_and_the_code_stays(path, version):
    old, new = version(2, 2), version(3, 3)
    assert with_tests_of(path, new, old) == version(3, 2)
    assert with_tests_of(path, old, new) == version(2, 3)
    assert with_tests_of(path, new, version(2, 3)) is new


@pytest.mark.parametrize(("path", "version"), [("src/lib.rs", rust), ("app.py", python)])
def test_a_new_file_keeps_its_code_and_loses_its_tests(path, version):
    left = with_tests_of(path, version(7, 8), b"")
    assert b"7" in left
    assert not any(sign in left for sign in (b">>>", b"```", b"test"))


def test_tests_that_were_deleted_come_back():
    back = with_tests_of("src/lib.rs", b"pub fn two() -> u8 { 3 }\nmod inner {}\n", rust(2, 2))
    assert sorted(back.split()) == sorted(rust(3, 2).split())


@pytest.mark.parametrize("code", [b"class A:\n    def get(self):\n        return 3\n", b"class A:\n  def get(s): 3\n"])
def test_a_doctest_goes_to_what_it_documents_or_is_dropped(code):
    scope = {}
    exec(merged := with_tests_of("app.py", code, python(2, 2)), scope)
    assert ">>> A().get()" in scope["A"].get.__doc__
    assert b"B()" not in merged


def test_code_that_is_built_without_tests_is_code():
    code = b"#[cfg(not(test))]\nfn now() -> u8 { 1 }\n"
    assert with_tests_of("src/lib.rs", code, code.replace(b"1", b"2")) is code


def test_no_parser_is_loaded_for_a_file_without_tests():
    script = (
        "import sys, orchestrator.checks.weakening\n"
        "from orchestrator.checks.inline_tests import with_tests_of\n"
        "assert with_tests_of('a.py', b'a = 1', b'a = 2') == b'a = 1'\n"
        "assert with_tests_of('a.rs', b'fn a() {}', b'') == b'fn a() {}'\n"
        "assert 'tree_sitter' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
