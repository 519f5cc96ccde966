import hashlib

import pytest

from tests.plan.test_public_plans import LABELS, PLANS
from tests.sandbox import WORKS, plan_text, task

SPEC = "What to build.\n"
SHA = hashlib.sha256(SPEC.encode()).hexdigest()


@pytest.fixture
def lint(project):
    """Each problem's code, and the line that it points at."""

    def problems(*tasks, text=None, **parts):
        project.write({"plan.md": text or plan_text(*tasks, **parts)})
        answer = project.phasegate("lint", "plan.md", "--json", expect=None)
        assert answer.code == bool(answer.json["errors"])
        found = answer.json["problems"]
        return [(each["code"], project.read(each["file"]).split("\n")[each["line"] - 1]) for each in found]

    return problems


def test_every_mistake_in_the_order_is_reported_at_once(lint):
    tasks = [task(1, "After: 2"), task(2, "After: 1"), task(3, "After: 33, 44"), task(3), task(4, "After: 4")]
    assert lint(*tasks, task(5, check=False)) == [
        ("cycle", "- After: 2"),
        ("unknown-id", "- After: 33, 44"),
        ("unknown-id", "- After: 33, 44"),
        ("duplicate-id", "### Task 3: Make part 3"),
        ("cycle", "- After: 4"),
        ("no-check", "### Task 5: Make part 5"),
    ]


def test_warnings_fail_only_when_strict_and_one_bad_plan_hides_no_other(project):
    project.write({"a.md": plan_text(task(1, check=False)), "b.md": "Notes.\n", "c.md": plan_text()})
    assert "a.md:7: warning: task 1 has no check [no-check]" in project.phasegate("lint", "a.md").out
    project.phasegate("lint", "a.md", "--strict", expect=1)
    assert project.phasegate("lint", "c.md", "--strict").out == "No problems in 1 plan.\n"
    assert "1 error, 1 warning in 3 plans" in project.phasegate("lint", "b.md", "a.md", "c.md", expect=1).out
    project.phasegate("lint", "a.md", "b.md", "--strict", "--ignore", "no-check", "--ignore", "no-tasks")
    project.phasegate("lint", "d.md", expect=2)


def test_an_item_is_linted_as_saved_with_the_checks_that_it_started_with(project):
    project.plan(task(1), task(2, check=False))
    project.run(WORKS, "--task", "1", "--check", "true")
    project.phasegate("lint", "--strict")
    project.edit("plan.md", "- [ ] Write part 2", "- After: 9\n- [ ] Write part 2")
    assert "[unknown-id]" in project.phasegate("lint", "plan", expect=1).out


def test_a_plan_with_no_checks_at_all_is_told_so_once(lint, project):
    tasks = [task(number, check=False) for number in range(1, 9)]
    assert [code for code, _ in lint(*tasks)] == ["no-check"]
    assert lint(*tasks, head="## Validation Commands\n- `pytest`") == []
    project.write({"phasegate.yaml": "checks: [pytest]\n"})
    assert lint(*tasks) == []


@pytest.mark.parametrize("text", ["Limit: TBD", "TODO: decide", "Retry [NEEDS CLARIFICATION: how often?]", "Use ???"])
def test_a_placeholder_is_found(lint, text):
    assert lint(task(1), task(2, text)) == [("placeholder", f"- {text}")]


@pytest.mark.parametrize("text", ["Leave no TBD", "List the TODO comments", "Search for `TBD`", 'Show "TBD" if empty'])
def test_talk_of_placeholders_is_not_one(lint, text):
    assert lint(task(1, text)) == []


@pytest.mark.parametrize(
    ("code", "commands"),
    [
        ("command-hangs", ["npm run dev", "uv run uvicorn a:b", "jest --watch", "tail -f log", "docker compose up"]),
        ("command-hangs", ["python -m http.server", "python3 manage.py runserver", "cd web && npx vite"]),
        ("leaves-repository", ["cd /srv && make", "cd .. && make", "pytest ../other", "sh ~/t.sh", "git push"]),
        ("placeholder", ["pytest <file>", "pytest path/to/test.py"]),
        (
            None,
            ["docker compose up -d", "timeout 5 npm start", "npx vite build", "jest --watch=false", "vim --version"],
        ),
        (
            None,
            ["cd web && sh ../t.sh", "cd a && make && cd ..", "make >/dev/null", "! grep -q TODO a", "go test ./..."],
        ),
        (None, ["npm run test:server", "pytest tests/watch", "npm run dev:check"]),
    ],
)
def test_commands_are_judged(lint, code, commands):
    for command in commands:
        wanted = [(code, f"- Check: `{command}`")] if code else []
        assert lint(task(1, "Check: `true`", check=command)) == wanted


def test_only_tasks_that_can_run_together_are_warned_of_a_shared_file(lint):
    assert lint(task(1, "Files: `a.py`"), task(2), task(3, "Files: `a.py`")) == []
    assert lint(task(1, "Files: `./a.py`"), task(2, "After: none", "Files: `a.py`")) == [
        ("shared-file", "- Files: `a.py`")
    ]
    boxes = "## Validation Commands\n- `make`\n## Phase 1\n- [ ] T001 [P] Edit src/a.py\n- [ ] T002 [P] Fix src/a.py\n"
    assert lint(text=boxes) == [("shared-file", "- [ ] T002 [P] Fix src/a.py")]


def test_a_file_to_modify_must_exist_or_be_made(lint, project):
    project.commit({"web/src/app.ts": ""})
    files = "Files:\n  - Modify: `README.md:1-3`, `src/app.ts`\n  - Modify: `new.py`\n  - Modify: `gone.py`"
    assert lint(task(1, "Files:\n  - Create: `new.py`"), task(2, files)) == [("missing-file", "  - Modify: `gone.py`")]


def test_requirements_in_the_plan_must_be_named_by_a_task(lint):
    head = "## Requirements\n" + "".join(f"- R{number}: be good\n" for number in range(1, 5))
    assert lint(task(1, "Requirements: R1–R3"), head=head) == [("uncovered-requirement", "- R4: be good")]
    assert lint(task(1), head=head.replace("Requirements", "Phase 1")) == []


def test_requirements_beside_the_plan_are_traced_to_their_criteria(lint, project):
    one = "### Requirement {}\n\n#### Acceptance Criteria\n\n1. WHEN a\n2. WHEN b\n\n"
    project.write({"requirements.md": "".join(map(one.format, (1, 2, 3)))})
    assert lint(task(1, "_Requirements: 1.1, 3_")) == [
        ("uncovered-requirement", "2. WHEN b"),
        ("uncovered-requirement", "### Requirement 2"),
    ]


def test_a_spec_is_traced_only_by_a_plan_that_names_its_requirements(lint, project):
    project.write({"spec.md": "- **FR-001**: one\n- **FR-002**: two\n"})
    assert lint(task(1)) == []
    assert lint(task(1, "Meets FR-001")) == [("uncovered-requirement", "- **FR-002**: two")]


@pytest.mark.parametrize(
    "pin",
    [
        {"front": f"spec:\n  path: docs/spec.md\n  sha256: {SHA}"},
        {"front": f"spec: {{sha256: '{SHA[:6]}', path: docs/spec.md}}"},
        {"front": f"spec: docs/spec.md@{SHA[:12]}"},
        {"head": f"**Spec:** `docs/spec.md` (sha256: `{SHA[:8].upper()}…`)"},
        {"head": f"**Spec**: [the design](docs/spec.md#goals), {SHA}"},
    ],
)
def test_a_pinned_spec_must_not_change(lint, project, pin):
    assert [code for code, _ in lint(**pin)] == ["spec-missing"]
    project.write({"docs/spec.md": SPEC.replace("\n", "\r\n")})
    assert lint(**pin) == []
    project.write({"docs/spec.md": "Something else.\n"})
    [(code, line)] = lint(**pin)
    assert (code, line.lower().strip("*")[:4]) == ("spec-changed", "spec")


def test_a_commit_is_no_pin_and_a_garbled_pin_is_no_pass(lint, project):
    project.write({"spec.md": SPEC})
    assert lint(head="**Spec:** `spec.md` (commit 0123abcd9)") == []
    assert [code for code, _ in lint(front="spec: spec.md sha256:xyz")] == ["bad-pin"]


@pytest.mark.skipif(not LABELS, reason="the public plans are not beside this checkout")
def test_no_public_plan_has_an_error(project):
    project.root = project.scratch
    assert project.phasegate("lint", *(str(PLANS / label["file"]) for label in LABELS), "--json").json["errors"] == 0
