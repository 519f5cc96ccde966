import pytest

from orchestrator.items.cache import Cache
from orchestrator.plan import reader
from orchestrator.settings import read_settings
from tests.sandbox import WORKS, task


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


def test_a_tick_is_seen_without_reading_the_plan_again(large, monkeypatch):
    answer(large)
    large.edit("plan.md", "[ ]", "[x]")
    monkeypatch.delattr(reader, "read_plan")
    assert answer(large)["ready"][0]["id"] == "2"


def test_an_edit_of_the_same_length_is_seen(large):
    answer(large)
    large.edit("plan.md", "[ ]", "[x]")
    large.edit("plan.md", "Make part 2", "Mend part 2")
    assert answer(large)["ready"][0]["title"] == "Mend part 2"


def loaded_by(project, *args):
    project.phasegate(*args)
    asked = project.spawn(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("| ")[2].strip() for line in asked.communicate()[0].splitlines()}
    assert asked.returncode == 0 and "orchestrator.items.cache" in loaded
    return loaded


def test_a_second_question_loads_only_what_it_uses(large):
    large.commit({"phasegate.yaml": "limits: {jobs: 2}\n"})
    slow = {"orchestrator.plan.reader", "filelock", "git", "jinja2", "psutil", "rich", "ruamel", "tempfile"}
    assert not loaded_by(large, "next", "plan.md") & {*slow, "orchestrator.journal.codec"}
    large.run(WORKS, "--task", "1")
    assert not (loaded_by(large, "next") | loaded_by(large, "status")) & slow


def test_recalled_settings_are_those_of_the_file(project):
    file = project.root / "phasegate.yaml"
    for agent in ("a-command", "{client: codex, model: [small, large], env: {KEY: $OTHER}}"):
        file.write_text(f"agents: {{mine: {agent}}}\nreview: {{self: true}}\nbudget: {{item: {{dollars: 2}}}}\n")
        assert [Cache(is_on=True).read_settings(file) for _ in range(2)] == [read_settings(file.read_bytes())] * 2


def test_a_damaged_or_unwritable_cache_changes_no_answer(large, sealed, monkeypatch):
    first = answer(large)
    [kept] = (sealed / "home/.cache/phasegate/recall").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert answer(large) == first
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert answer(large) == first
