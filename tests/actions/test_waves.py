"""`matrix`, `attempt` and `land`."""

import base64
import json
from pathlib import Path

import pytest

from tests.sandbox import WORKS, Sandbox, task

BRANCH = "phasegate/plan"


def start(project, *tasks):
    project.plan(*tasks, front="workflow: quick")
    project.phasegate("run", "plan.md", "--no-agent", expect=3)


def wave(clone, *flags):
    return [(job["task"], job["attempt"]) for job in clone.phasegate("matrix", "--json", *flags).json["include"]]


def attempt(project, number, script=WORKS, *flags, clone=None, expect=0):
    words = ("attempt", str(number), "--agent-cmd", project.agent(script), "--out", str(project.scratch / "out"))
    return Path((clone or project).phasegate(*words, "--json", *flags, expect=expect).json["file"])


def rewrite(file, **fields):
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def new_file(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"


def test_a_step_for_a_person_is_in_no_wave(project):
    start(project, task(1), "### Task 2: Rotate the key (manual)\n- After: none\n- [ ] Do it\n")
    assert wave(project) == [("1", 1)]


def test_failures_count_and_are_fed_back_from_one_machine_to_the_next(project, hub):
    project.commit({"phasegate.yaml": "limits: {attempts: 2}\n"})
    start(project, task(1, check="cat nothing-there"))
    hub.push()
    remote = ("--remote", "origin")

    def machine(name):
        project.git("clone", "-q", "-b", BRANCH, str(hub.origin), str(project.scratch / name))
        clone = Sandbox(project.scratch / name)
        clone.identify()
        return clone

    first = attempt(project, 1, WORKS, *remote, expect=1)
    assert machine("a").phasegate("land", str(first), *remote, "--json").json["more"]
    second = machine("b")
    assert wave(second, *remote) == [("1", 2)]
    file = attempt(project, 1, "test -f 1.txt && touch carried-on", *remote, clone=second, expect=1)
    assert "nothing-there: No such file" in project.brief("1.2")
    assert b"carried-on" in base64.b64decode(json.loads(file.read_text())["patch"])
    last = machine("c").phasegate("land", str(file.parent), *remote, "--json", expect=1)
    assert "not waiting for attempt 1" in last.err
    assert (last.json["more"], last.json["tasks"][0]["state"], last.json["spending"]["calls"]) == (False, "blocked", 2)
    assert wave(second, *remote) == []


def test_land_takes_only_code_and_checks_it_again(project):
    start(project, task(1, "After: none"), task(2, "After: none"))
    one, two = attempt(project, 1), attempt(project, 2)
    smuggled = "".join(map(new_file, ["1.txt", "phasegate.yaml", "agent-work/plan/journal/forged.json"]))
    rewrite(one, patch=base64.b64encode(smuggled.encode()).decode())
    rewrite(two, patch=base64.b64encode(new_file("other.txt").encode()).decode())
    assert "dropped its changes" in project.phasegate("land", str(one.parent)).out
    assert project.states() == {"1": "done", "2": "ready"}
    assert not [path for path in project.files() if path in ("phasegate.yaml", "other.txt") or "forged" in path]
    assert wave(project) == [("2", 2)]


def test_a_wave_with_no_usable_file_changes_nothing_and_calls_for_no_other(project):
    start(project, task(1))
    good, tip = attempt(project, 1), project.git("rev-parse", "HEAD")
    changes = {
        "another item": {"item": "other"},
        "another version": {"format": 2},
        "does not start from": {"base": project.git("rev-parse", "main")},
        "does not apply": {"patch": base64.b64encode(new_file("../outside").encode()).decode()},
        "did not write it": {"attempt": None},
    }
    for why, fields in changes.items():
        (file := project.scratch / f"{why.replace(' ', '-')}.attempt.json").write_bytes(good.read_bytes())
        rewrite(file, **fields)
    good.unlink()
    answer = project.phasegate("land", str(project.scratch), expect=4)
    assert all(why in answer.out for why in changes)
    assert project.git("rev-parse", "HEAD") == tip


def test_every_kind_of_file_arrives_as_it_was_made(project):
    start(project, task(1, "Files: `README.md`"))
    script = r"printf 'a \r\nb\351' > 1.txt; printf '\0\1' > 'é b'; chmod +x 1.txt; ln -s 1.txt link; rm README.md"
    project.phasegate("land", str(attempt(project, 1, script)))
    assert [(project.root / name).read_bytes() for name in ("link", "é b")] == [b"a \r\nb\xe9", b"\0\1"]
    assert project.git("ls-tree", "HEAD", "1.txt").startswith("100755")
    assert "README.md" not in project.files()
    assert wave(project) == []
    assert project.phasegate("land", "--json").json["more"] is False


def test_a_last_attempt_after_a_conflict_has_the_wave_to_itself(project):
    project.commit({"phasegate.yaml": "limits: {attempts: 2}\n"})
    start(project, *(task(number, "After: none") for number in (1, 2, 3)))
    files = [attempt(project, number, f"{WORKS}; echo {number} > README.md") for number in (1, 2)]
    project.phasegate("land", *map(str, files))
    assert wave(project) == [("2", 2)]


@pytest.mark.parametrize(("number", "said"), [("2", "not waiting for an attempt"), ("9", "9")])
def test_only_a_ready_task_is_attempted(project, number, said):
    start(project, task(1), task(2))
    assert said in project.phasegate("attempt", number, "--agent-cmd", "true", "--out", "out", expect=2).err


def test_a_task_that_a_job_cannot_push_holds_back_no_other(project, hub, monkeypatch):
    """GitHub refuses a job's token any ref whose new commits change a workflow."""
    start(project, task(1, "After: none"), task(2, "After: none"))
    hub.push()
    new = "git log --format= --name-only $new --not --all -- .github/workflows"
    project.hook("pre-receive", f'while read old new ref; do [ -z "$({new})" ] || exit 1; done', hub.origin / "hooks")
    attempt(project, 1, f"{WORKS}; mkdir -p .github/workflows; touch .github/workflows/ci.yml")
    folder = attempt(project, 2).parent
    monkeypatch.setenv("PHASEGATE_PUSHES_AS_JOB", "true")
    assert (
        "cannot push .github/workflows/ci.yml"
        in project.phasegate("land", str(folder), "--remote=origin", expect=1).out
    )
    assert (project.states(), wave(project)) == ({"1": "blocked", "2": "done"}, [])
    assert hub.git("rev-parse", BRANCH) == project.git("rev-parse", "HEAD")


def test_a_run_in_a_job_blocks_that_task_after_one_attempt(project, monkeypatch):
    start(project, task(1))
    monkeypatch.setenv("PHASEGATE_PUSHES_AS_JOB", "true")
    project.run(f"{WORKS}; mkdir -p .github/workflows; touch .github/workflows/ci.yml", expect=1)
    assert (project.calls(), project.states()) == (["1.1"], {"1": "blocked"})


def test_the_wave_that_a_job_hands_on_has_no_title(project, hub):
    start(project, task(1).replace("Make part 1", "Add Bearer token auth"))
    hub.push()
    outputs = hub.step(hub.checkout(BRANCH), command="matrix").outputs
    assert json.loads(outputs["wave"]) == {"include": [{"task": "1", "attempt": 1, "key": "1"}]}
    assert "Bearer" in outputs["matrix"]
