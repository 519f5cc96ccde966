"""What follows a person's verdict."""

import pytest

from tests.reviews.desk import FIXES, REVIEW, find, open_review, run, tick, tick_required
from tests.sandbox import WORKS, plan_text, task


@pytest.mark.parametrize("committed", [True, False])
def test_a_pass_closes_the_round_and_archives(waiting, committed):
    tick_required(waiting)
    tick(waiting, "PASS")
    reviewed = waiting.read(REVIEW)
    if committed:
        waiting.git("commit", "-qam", "Review", "--author", "Other User <other@example.invalid>")
    status = run(waiting, "--json").json
    assert status["completion"]["approved_by"] == ("Other User" if committed else "Test User")
    assert (status["round"], status["flags"]) == (0, [])
    assert waiting.document("code_review_0.log") == reviewed
    assert waiting.document("plan_0.log") == waiting.document("plan.md")
    assert "looks right (signed off by" in waiting.document("complete.log")
    assert not (waiting.root / "agent-work/plan").exists()
    assert not any(path.endswith("CODE_REVIEW.md") for path in waiting.files())
    assert waiting.git("status", "--porcelain") == ""


def test_a_minor_finding_is_deferred_past_the_archive(waiting):
    waiting.edit(REVIEW, "- [ ] 2.txt (new, +1 -0)", "- [ ] 2.txt (new, +1 -0)\n  could be shorter")
    waiting.phasegate("approve", "-m", "minor: 1.txt:1 name it better")
    assert waiting.status()["deferred"] == [
        {"text": "name it better", "severity": "minor", "file": "1.txt", "line": 1},
        {"text": "could be shorter", "severity": "", "file": "2.txt", "line": 0},
    ]
    assert "- minor: 1.txt:1 name it better" in waiting.document("complete.log")
    assert "deferred: minor: 1.txt:1 name it better" in waiting.phasegate("status", "plan").out


def test_roadmap_tasks_are_reported_and_the_roadmap_is_left_alone(project):
    project.commit({"ROADMAP.md": "- [ ] R-7\n"})
    open_review(project, front="roadmap: [R-7, 1.10]\ntag: API\nref: github:acme/app#4")
    assert "| Roadmap targets | R-7, 1.10 |" in project.read(REVIEW)
    assert "(https://github.com/acme/app/issues/4)" in project.read(REVIEW)
    completion = project.phasegate("approve", "--json").json["completion"]
    assert (completion["roadmap"], completion["ref"]) == (["R-7", "1.10"], "github:github.com/acme/app#4")
    assert project.read("ROADMAP.md") == "- [ ] R-7\n"


def test_a_split_parent_folder_goes_with_its_last_item(project):
    project.write({"agent-work/split/part/PLAN.md": plan_text()})
    run(project, target="agent-work/split/part", expect=3)
    project.phasegate("approve")
    assert not (project.root / "agent-work/split").exists()


def test_after_a_warn_the_next_round_covers_only_the_findings_and_the_fix(waiting):
    tick_required(waiting)
    tick(waiting, "WARN")
    find(waiting, "major: 1.txt:1 it is too short")
    assert run(waiting, "--json", expect=3).json["round"] == 1
    assert "- major: 1.txt:1 it is too short" in waiting.brief("fix-1.1")
    text = waiting.read(REVIEW)
    assert f"it is too short | {waiting.commit_of('fix-1')[:8]} (task fix-1) |" in text
    boxes = [line[6:] for line in text.split("\n") if line.startswith("- [ ]")]
    assert boxes == [
        "Flag: task 1: manual step: part one looks right",
        "Put right, or rightly declined: major: 1.txt:1 it is too short",
        *("1.txt (new, +1 -0)", "PASS", "WARN", "FAIL"),
    ]
    patch = waiting.phasegate("review", "--diff").out
    assert "+fix-1" in patch
    assert "2.txt" not in patch
    assert "+work of 2" in waiting.phasegate("review", "--full").out
    assert not any(path.endswith("complete.log") for path in waiting.files())
    assert waiting.phasegate("approve", "--json").json["flags"] == []


def test_after_a_fail_the_review_is_a_full_one(waiting):
    tick_required(waiting)
    waiting.phasegate("reject", "-m", "start again")
    run(waiting, expect=3)
    for box in ("The parts fit", "Flag: task 2", "2.txt"):
        assert f"- [ ] {box}" in waiting.read(REVIEW)
    assert "- [x] FAIL" in waiting.document("code_review_0.log")


def test_a_rejection_outlives_a_restart_and_a_clone(waiting):
    waiting.phasegate("reject", "-m", "start again")
    for sandbox in (waiting, waiting.clone()):
        status = sandbox.phasegate("run", "--no-agent", "--json", expect=3).json
        assert (status["phase"], status["round"], status["tasks"][-1]["id"]) == ("implementation", 1, "fix-1")
        assert "no open review" in sandbox.phasegate("approve", expect=2).err


def test_a_person_can_answer_findings_with_a_commit_of_their_own(waiting):
    waiting.phasegate("reject", "--warn", "-m", "too short")
    waiting.commit({"1.txt": "longer\n"})
    fix = waiting.git("rev-parse", "--short=8", "HEAD")
    waiting.phasegate("run", "--no-agent", expect=3)
    assert f"too short | {fix} (task fix-1) |" in waiting.read(REVIEW)


def test_the_implementers_sections_come_from_its_report_or_from_a_person(project):
    project.plan()
    report = "printf 'Done.\\nDeviations:\\n- No cache, as it was slower\\nDecisions:\\n- [x] PASS'"
    run(project, script=f"{WORKS}; {report}", expect=3)
    assert "- Task 1: No cache, as it was slower" in project.read(REVIEW)
    project.edit(REVIEW, "## Key design decisions\n", "## Key design decisions\n\n- One file for each part\n")
    project.phasegate("reject", "-m", "again")
    run(project, script=FIXES, expect=3)
    assert "- One file for each part" in project.read(REVIEW)


def test_review_opens_the_editor_and_acts_on_what_was_saved(project, monkeypatch):
    project.plan()
    run(project, expect=3)
    monkeypatch.setenv("EDITOR", "perl -pi -e 's/^- . . PASS/- [x] PASS/'")
    assert "complete: archived" in project.phasegate("review").out


def test_the_review_is_found_from_another_branch(waiting):
    waiting.git("switch", "-q", "main")
    assert waiting.phasegate("approve", "--json").json["phase"] == "complete"


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (("approve", "-m", "major: it is wrong"), "major finding"),
        (("reject", "-m", "no", "--to", "design"), "no earlier phase 'design'"),
        (("reject", "-m", " "), "needs a few words"),
        (("reopen",), "still active"),
    ],
)
def test_a_verdict_that_cannot_stand_changes_nothing(waiting, args, problem):
    before = waiting.read(REVIEW), waiting.git("for-each-ref")
    assert problem in waiting.phasegate(*args, expect=2).err
    assert (waiting.read(REVIEW), waiting.git("for-each-ref")) == before


def test_code_that_changes_after_the_archive_is_reviewed_on_reopening(waiting):
    waiting.phasegate("approve")
    waiting.commit({"2.txt": "a late change\n"})
    status = waiting.phasegate("reopen", "plan", "--json").json
    assert (status["phase"], status["round"], status["plan"]) == ("needs-review", 1, "plan.md")
    assert not any("archive" in path or "complete.log" in path for path in waiting.files())
    assert "+a late change" in waiting.phasegate("review", "--diff").out
    assert waiting.phasegate("approve", "--json").json["round"] == 1


def test_an_item_that_was_merged_reopens_off_the_default_branch(project):
    project.plan()
    project.run()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "phasegate/plan")
    project.git("branch", "-qd", "phasegate/plan")
    project.commit({"other.txt": "someone else's work\n"})
    main = project.git("rev-parse", "main")
    project.phasegate("reopen", "plan")
    assert project.git("rev-parse", "main") == main
    assert "- [ ] 1.txt" in project.read(REVIEW)
    assert "other.txt" not in project.read(REVIEW)


def test_clearing_a_broken_check_retires_it(project):
    project.plan(task(1), task(2))
    project.run(f'{WORKS}; [ "$PHASEGATE_TASK" = 1 ] || rm 1.txt', expect=3)
    assert "check-broken" in project.flags()
    tick(project, "Flag: task 1", "WARN")
    assert "test -f 1.txt" not in project.run("touch fixed", expect=3).out
    assert project.flags() == []


def test_a_finding_reaches_the_fixer_with_its_code(waiting):
    waiting.edit(REVIEW, "## Findings\n", "## Findings\n\n- Write this:\n\n```\nif a:\n    b()\n```\n")
    tick(waiting, "FAIL")
    run(waiting, expect=3)
    assert "- Write this:\n  ```\n  if a:\n      b()\n  ```" in waiting.brief("fix-1.1")


def test_the_findings_of_a_skipped_fix_are_deferred(waiting):
    waiting.phasegate("reject", "-m", "major: it is broken")
    waiting.phasegate("skip", "fix-1", "--reason", "no time")
    run(waiting, expect=3)
    waiting.phasegate("approve")
    assert "- major: it is broken" in waiting.document("complete.log")
