"""Which files are tests, going by the conventions of the common languages."""

from collections.abc import Iterable
from functools import cache

from pathspec import GitIgnoreSpec

_FOLDERS = ("[Tt]est/", "[Tt]ests/", "__tests__/", "__snapshots__/", "__mocks__/", "testdata/", "e2e/", "*[a-z.]Tests/")
_NAMES = ("test_*", "test-*", "test.*", "tests.*", "conftest.py", "*_test.*", "*_tests.*", "*-test.*", "*.test.*")
_SPECS = ("*.spec.*", "*_spec.*", "*.feature", "*.bats", "*.t", "/spec/**/*.rb", "*[a-z]Test.*", "*[a-z]Tests.*")
_NEVER = ("!*.md", "!*.rst", "!*requirements*.txt", "!/.github/**", "!.gitignore")


@cache
def is_test(path: str, patterns: tuple[str, ...] = ()) -> bool:
    """`patterns` are the project's own, as .gitignore would spell them. They add to the usual ones, or undo them."""
    return _spec(patterns).match_file(path)


def tests_among(paths: Iterable[str], patterns: tuple[str, ...] = ()) -> list[str]:
    return [path for path in paths if is_test(path, patterns)]


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([*_FOLDERS, *_NAMES, *_SPECS, *_NEVER, *patterns])
