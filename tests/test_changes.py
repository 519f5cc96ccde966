from orchestrator.repo.repository import Repository


def test_one_git_compares_any_trees_whatever_their_paths_hold(project):
    repo, names = Repository(project.root), ["\n", "\n\n", "a\n", "é :b"]
    project.commit(dict.fromkeys(names, "text\n"))
    assert [change.path for change in repo.changes("HEAD^", "HEAD")] == names
    assert repo.changes("HEAD", "HEAD") == []
    assert [(bool(change.old), change.new) for change in repo.changes("HEAD", "HEAD^")] == [(True, "")] * 4
