"""Bad input gets one message, a hint and exit 2, and changes nothing."""

import json
import subprocess

import pytest

from orchestrator.errors import InputError
from orchestrator.text import printable, read_file
from tests.sandbox import WORKS, plan_text, task
from tests.verify.auditor import journal, record, replace_line


def refused(project, *args):
    before = project.snapshot()
    error = project.phasegate(*args, "--json", expect=2).json["error"]
    assert project.snapshot() == before
    assert error["hint"]
    return f"{error['message']} {error['hint']}"


def refused_run(project, *args):
    return refused(project, "run", "plan.md", "--agent-cmd", WORKS, *args)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "plan.md: No such file"),
        ({"plan.md": ""}, "empty"),
        ({"plan.md": "# Only prose\n"}, "no task"),
        ({"plan.md": plan_text().encode("utf-16")}, "UTF-8"),
        ({"plan.md": plan_text(task(1, "After: 2"), task(2, "After: 1"))}, "cycle"),
        (
            {"plan.md": plan_text(), "phasegate.yaml": "checks:\n  - a\n b: [\n"},
            "phasegate.yaml:3: this is not valid YAML",
        ),
        (
            {"plan.md": plan_text(), "phasegate.yaml": "\nchekcs: [a]\n"},
            ":2: unknown setting 'chekcs' Did you mean 'checks'?",
        ),
        ({"plan.md": plan_text(front="workflow: quik")}, "Did you mean 'quick'?"),
    ],
)
def test_unreadable_files(project, files, said):
    project.write(files)
    assert said in refused_run(project)


def test_a_broken_template(project):
    project.write({"plan.md": plan_text(), "templates/EXECUTION_LOG.md.j2": "\n{% if %}\n"})
    assert "EXECUTION_LOG.md.j2:2" in refused_run(project)


def test_no_repository(project):
    project.write({"plan.md": plan_text()})
    (project.root / ".git").rename(project.scratch / "git")
    assert "git init" in project.run(expect=2).err
    assert project.phasegate("show", "plan.md", "--json").json["item"] == "plan"
    assert sorted(path.name for path in project.root.iterdir()) == ["README.md", "plan.md"]


def test_no_commits(project):
    project.write({"plan.md": plan_text()})
    project.git("update-ref", "-d", "HEAD")
    assert "no commits" in refused_run(project)


def test_a_detached_head_can_look_but_not_run(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "--detach")
    assert "detached" in refused_run(project)
    assert project.states() == {"1": "done", "2": "ready"}


def test_a_merge_in_progress(project):
    project.plan()
    project.git("switch", "-qc", "other")
    project.commit({"other": "x\n"})
    project.git("switch", "-q", "main")
    subprocess.run(["git", "merge", "--no-ff", "--no-commit", "other"], check=True, capture_output=True)
    assert "a merge is in progress" in refused_run(project)


def test_no_identity(project):
    project.plan()
    project.git("config", "user.useConfigOnly", "true")
    project.git("config", "--unset", "user.email")
    assert "git config user.name" in refused_run(project)


def test_no_agent_pauses_before_anything_changes(project):
    project.plan()
    before = project.snapshot()
    assert "--agent-cmd" in project.phasegate("run", "plan.md", expect=4).err
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["retry", "1"], "task 1 is done"),
        (["skip", "1", "--reason", "x"], "already done"),
        (["skip", "2", "--reason", " "], "the reason is empty"),
        (["skip", "22", "--reason", "x"], "Did you mean '2'?"),
        (["skip", "2"], "--reason"),
        (["status", "plna"], "Did you mean 'plan'?"),
        (["run", "--jobs", "0"], "--jobs"),
        (["run", "--check", ""], "--check"),
        (["statsu"], "Did you mean 'status'?"),
    ],
)
def test_bad_usage(project, args, said):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    assert said in refused(project, *args)


def test_a_record_that_cannot_be_read_stops_the_item(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    path, line = record(project, "landed")
    replace_line(project, (path, line), lambda text: json.dumps(json.loads(text) | {"clock": "soon"}) + "\n")

    assert f"{path}:{line}: this record cannot be read" in refused_run(project)


def test_a_newer_format_asks_for_an_upgrade(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.commit({journal(project).removesuffix("l"): '{"format": 99}'})

    assert "Upgrade" in refused_run(project)


@pytest.mark.parametrize("save", ["write", "commit"])
@pytest.mark.parametrize(
    ("path", "head", "megabytes"),
    [
        ("phasegate.yaml", "checks:\n", 1),
        ("plan.md", "", 10),
        ("agent-work/plan/CODE_REVIEW.md", "", 2),
        ("agent-work/templates/CODE_REVIEW.md.j2", "", 1),
    ],
)
def test_a_file_over_its_limit_is_refused_unparsed(project, save, path, head, megabytes):
    project.commit({"phasegate.yaml": "folders: {templates: agent-work/templates}\n"})
    project.plan()
    project.run(workflow="reviewed", expect=3)
    getattr(project, save)({path: head + "- minor: a word\n" * (megabytes * 70_000)})
    answer = project.phasegate("run", "plan", "--no-agent", expect=None)
    assert answer.code in (2, 4) and f"{path}:1: the " in answer.err and f"more than {megabytes} MB" in answer.err


def test_so_are_a_workflow_front_matter_and_a_document(project):
    filler = "# a comment here\n" * 70_000
    project.plan(front=f"tier: 3\n{filler}")
    assert "more than 1 MB" in refused_run(project)
    project.plan()
    project.write({"big.yaml": filler})
    assert "big.yaml:1: the YAML has more than 1 MB" in refused_run(project, "--workflow", "big.yaml")
    project.phasegate("run", "plan.md", "--workflow", "spec", "--no-agent", expect=3)
    project.write({"agent-work/plan/requirements.md": filler * 10})
    assert "requirements.md:1: the document has more" in project.phasegate("status", "plan", expect=2).err


def test_what_phasegate_wrote_does_not_count_toward_a_limit(tmp_path):
    (file := tmp_path / "review").write_bytes(b"x" * (3 << 20))
    assert len(read_file(file, "review", allowance=1 << 20)) == 3 << 20
    with pytest.raises(InputError):
        read_file(file, "review", allowance=(1 << 20) - 1)


@pytest.mark.parametrize("colour", ["", "1"])
def test_a_line_break_in_a_name_or_a_note_starts_no_line_of_output(project, monkeypatch, colour):
    monkeypatch.setenv("FORCE_COLOR", colour)
    project.commit({"old\n::error::forged": "1\n"})
    project.plan()
    answers = [project.run(f"{WORKS}; rm old*", expect=3), project.phasegate("note", "hello\n::error::forged")]
    answers += [project.phasegate(*args) for args in (["status"], ["status", "plan"], ["log"])]
    answers.append(project.phasegate("show", "x\n::error::forged.md", expect=2))
    lines = [printable(line).strip() for answer in answers for line in answer.text.splitlines()]
    assert "| ::error::forged" in lines and not [line for line in lines if line.startswith("::")]
