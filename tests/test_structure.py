"""What the architecture page says has one home has no second."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import orchestrator
from tests.reviews.desk import REVIEW, open_review
from tests.sandbox import WORKS

PACKAGE = Path(orchestrator.__file__).parent
QUESTIONS = {
    *("cat-file", "check-attr", "diff-tree", "for-each-ref", "grep", "log", "ls-files", "ls-tree", "merge-base"),
    *("merge-file", "reflog", "rev-list", "rev-parse", "version", "show", "var"),
}
INSIDE_A_CHECK = "runners/relay.py"


@pytest.fixture(scope="module")
def nodes():
    trees = {str(file.relative_to(PACKAGE)): ast.parse(file.read_text()) for file in PACKAGE.rglob("*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def callers(nodes, *names):
    calls = ((path, ast.unparse(node.func)) for path, node in nodes if isinstance(node, ast.Call))
    return {path for path, called in calls if called in names}


def test_only_the_machines_answer_becomes_a_phase_change(nodes):
    assert callers(nodes, "Moved", "records.Moved") == {"phases/loop.py"}


def test_only_the_launcher_and_the_door_to_git_start_a_process(nodes):
    starts = (f"subprocess.{name}" for name in ("Popen", "run", "call", "check_call", "check_output"))
    assert callers(nodes, *starts, "os.system") == {"process/launcher.py", "repo/git.py", INSIDE_A_CHECK}


def test_there_is_one_retry_loop(nodes):
    catches = [
        (path, ast.unparse(node.type if isinstance(node, ast.ExceptHandler) else node.context_expr))
        for path, node in nodes
        if isinstance(node, ast.ExceptHandler | ast.withitem)
    ]
    assert [path for path, caught in catches if "BranchMoved" in caught] == ["items/transaction.py"]


def test_no_module_changes_a_global(nodes):
    assert not [path for path, node in nodes if isinstance(node, ast.Global)]
    assert not callers(nodes, "ContextVar")


def test_each_class_name_has_one_meaning(nodes):
    names = Counter(node.name.lstrip("_") for _, node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, number in names.items() if number > 1] == []


def test_a_git_that_gitpython_does_not_start_only_asks(project, monkeypatch):
    asked, start = [], subprocess.Popen.__init__

    def watched(self, command, *args, **options):
        if Path(sys._getframe(1).f_code.co_filename) == PACKAGE / "repo/git.py":
            asked.append([word for word in command[5:] if not word.startswith("--")])
        start(self, command, *args, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", watched)
    open_review(project)
    project.phasegate("reject", "-m", "Mend it")
    project.run(WORKS, workflow=None, expect=3)
    project.phasegate("approve")
    project.phasegate("merge")
    assert asked
    readings = (["config", "-z"], ["symbolic-ref", "-q", "refs/remotes/origin/HEAD"], ["hash-object", REVIEW])
    assert [words for words in asked if words[0] not in QUESTIONS and words not in readings] == []
