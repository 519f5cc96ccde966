import pytest

from orchestrator.plan import reader
from tests.sandbox import task


@pytest.fixture
def large(project):
    project.plan(*(task(number) for number in range(1, 400)))
    return project


def answer(project):
    return project.phasegate("next", "plan.md", "--json").json


def test_a_question_reads_a_large_plan_once_and_a_run_reads_it_itself(large, monkeypatch):
    first, reads, read = answer(large), [], reader.read_plan
    monkeypatch.setattr(reader, "read_plan", lambda *args, **options: reads.append(args) or read(*args, **options))
    assert (answer(large), reads) == (first, [])
    large.phasegate("run", "plan.md", "--dry-run")
    assert reads


def test_an_edit_of_the_same_length_is_seen(large):
    answer(large)
    large.edit("plan.md", "[ ]", "[x]")
    assert answer(large)["ready"][0]["id"] == "2"


def test_a_damaged_or_unwritable_cache_changes_no_answer(large, sealed, monkeypatch):
    first = answer(large)
    [kept] = (sealed / "home/.cache/phasegate/plans").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert answer(large) == first
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert answer(large) == first
