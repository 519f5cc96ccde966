import pytest

from orchestrator.repo.git import BatchProcess
from orchestrator.repo.repository import Repository


def test_one_git_compares_any_trees_whatever_their_paths_hold(project):
    repo, names = Repository(project.root), ["\n", "\n\n", "a\n", "é :b"]
    project.commit(dict.fromkeys(names, "text\n"))
    assert [change.path for change in repo.changes("HEAD^", "HEAD")] == names
    assert repo.changes("HEAD", "HEAD") == []
    assert [(bool(change.old), change.new) for change in repo.changes("HEAD", "HEAD^")] == [(True, "")] * 4


def test_an_answer_that_was_interrupted_is_not_taken_for_the_next(project):
    def interrupt(out):
        raise KeyboardInterrupt

    git = BatchProcess(Repository(project.root).git, "cat-file", "--batch-check=%(objecttype)")
    with pytest.raises(KeyboardInterrupt):
        git.ask(b"HEAD\n", interrupt)
    assert git.ask(b"HEAD:\n", lambda out: out.readline()) == b"tree\n"
