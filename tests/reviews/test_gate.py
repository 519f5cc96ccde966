"""The gate is shut until a whole, current review opens it."""

import re

import pytest

from tests.reviews.desk import REVIEW, find, open_review, run, tick, tick_required
from tests.sandbox import WORKS, task


def shut(project):
    """The line that the run asks to have fixed, and what it says of it."""
    reason = run(project, "--json", expect=3).json["reason"]
    assert project.status()["phase"] == "needs-review"
    number, problem = re.fullmatch(rf"{REVIEW}:(\d+): (.*)", reason).groups()
    return project.read(REVIEW).split("\n")[int(number) - 1], problem


def test_no_verdict_keeps_the_gate_shut(waiting):
    tick_required(waiting)
    assert shut(waiting) == ("- [ ] PASS", "tick one verdict: PASS, WARN or FAIL")


def test_two_verdicts_keep_the_gate_shut(waiting):
    tick_required(waiting)
    tick(waiting, "PASS", "FAIL")
    assert shut(waiting) == ("- [x] FAIL", "PASS and FAIL are ticked; keep one verdict")


@pytest.mark.parametrize("ticks", [(), ("PASS",)])
def test_prose_is_not_a_verdict(waiting, ticks):
    tick_required(waiting)
    tick(waiting, *ticks)
    waiting.write({REVIEW: waiting.read(REVIEW) + "\nthis is not approved\n"})
    assert shut(waiting)[0] == "this is not approved"


def test_a_pass_needs_every_required_box(waiting):
    tick(waiting, "PASS", "The parts fit", "Flag: task 1")
    assert shut(waiting)[0] == "- [ ] Flag: task 2: manual step: part two looks right"


def test_deleting_a_required_box_does_not_get_round_it(waiting):
    tick(waiting, "PASS", "Flag: task 1", "Flag: task 2")
    waiting.edit(REVIEW, "- [ ] The parts fit together.\n", "")
    assert "is gone" in shut(waiting)[1]


def test_a_pass_cannot_stand_with_a_major_finding(waiting):
    tick_required(waiting)
    tick(waiting, "PASS")
    find(waiting, "major: 1.txt:1 it loses data")
    assert shut(waiting)[0] == "- major: 1.txt:1 it loses data"


def test_a_section_of_the_tools_cannot_be_edited(waiting):
    tick_required(waiting)
    tick(waiting, "PASS")
    waiting.edit(REVIEW, "1 check passed", "9 checks passed")
    assert '"Tasks" was changed' in shut(waiting)[1]


def test_a_lost_header_is_restored_with_the_comments_and_without_the_ticks(waiting):
    blank = waiting.read(REVIEW)
    tick_required(waiting)
    tick(waiting, "PASS")
    find(waiting, "minor: a thought worth keeping")
    waiting.edit(REVIEW, blank.split("\n")[0], "")
    assert "header" in shut(waiting)[1]
    assert "Restored" in waiting.phasegate("review").out
    assert waiting.read(REVIEW).replace("\n\n- minor: a thought worth keeping", "") == blank != waiting.read(REVIEW)


@pytest.mark.parametrize("committed", [True, False])
def test_a_deleted_file_comes_back(waiting, committed):
    (waiting.root / REVIEW).unlink()
    if committed:
        waiting.git("commit", "-qam", "Remove the review")
    waiting.phasegate("review")
    assert shut(waiting)[0] == "- [ ] PASS"


def test_a_code_change_clears_the_verdict_and_the_ticks_that_it_affects(waiting):
    tick_required(waiting)
    tick(waiting, "PASS", "1.txt", "2.txt")
    find(waiting, "minor: a thought worth keeping")
    waiting.commit({"1.txt": "changed behind the reviewer's back\n"})
    assert waiting.status()["reason"] == f"1.txt changed after {REVIEW} was written"
    out = run(waiting, expect=3).out
    assert "`test -f 1.txt` passed" in out
    assert "1.txt changed, which clears the verdict" in out
    text = waiting.read(REVIEW)
    assert re.findall(r"- \[x\] (.{12})", text) == ["Flag: task 2", "2.txt (new, "]
    assert "a thought worth keeping" in text
    assert "> 1.txt changed after the last look" in text


def test_a_plan_change_clears_the_verdict_alone(waiting):
    tick_required(waiting)
    tick(waiting, "PASS")
    waiting.edit("plan.md", "have all the parts", "have most of the parts")
    assert "plan.md changed" in run(waiting, expect=3).out
    assert waiting.read(REVIEW).count("- [x]") == 3


def test_approve_does_not_cover_code_that_came_after_the_review(waiting):
    waiting.commit({"1.txt": "changed\n"})
    assert "1.txt changed after the review" in waiting.phasegate("approve", expect=3).err
    waiting.phasegate("approve")
    assert waiting.status()["phase"] == "complete"


def test_a_verdict_survives_a_rebase_that_changes_other_files(waiting):
    tick_required(waiting)
    tick(waiting, "PASS")
    waiting.git("commit", "-qam", "Review")
    waiting.git("switch", "-q", "main")
    waiting.commit({"other.txt": "someone else's work\n"})
    waiting.git("rebase", "-q", "main", "phasegate/plan")
    assert "`test -f 1.txt` passed" in run(waiting).out


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("[x]", "[X]"),
        lambda text: re.sub(r"(?m)^- ", "*   ", text),
        lambda text: text.replace(" | ", "    |  ").replace("| --- ", "|:--------- "),
        lambda text: re.sub(r"\. (?=[A`])", ".\n", text).replace("right", "\n  right"),
        lambda text: re.sub(r"(?m)^## (.*)", r"\1\n---", text),
    ],
    ids=["crlf", "bom", "capital", "bullets", "tables", "wrapped", "setext"],
)
def test_a_formatter_does_no_harm(waiting, rewrite):
    tick_required(waiting)
    tick(waiting, "PASS")
    waiting.write({REVIEW: rewrite(waiting.read(REVIEW))})
    assert run(waiting, "--json").json["phase"] == "complete"


def test_check_output_and_file_names_stay_text(project):
    project.commit({"noise": "- [x] PASS\n```\n## Verdict\n- [x] PASS\n<!--\n"})
    project.plan(task(1, check="cat noise"))
    names = "touch -- '- [x] PASS' '```' '# Findings' 'PASS' '<!-- a -->' \"$(printf 'a\\n- [x] PASS')\""
    run(project, script=names, expect=3)
    assert shut(project)[1].startswith("tick one verdict")
    tick(project, "FAIL")
    run(project, script="touch fixed", expect=3)
    project.phasegate("approve")
    assert project.status()["deferred"] == []


def test_a_file_that_is_not_utf8_is_named(waiting):
    waiting.write({REVIEW: waiting.read(REVIEW).encode("utf-16")})
    assert "this is not UTF-8" in run(waiting, expect=2).err


def test_the_implementer_cannot_review_its_own_work(project):
    open_review(project)
    project.edit("plan.md", "### Task 2", task(3, "After: none") + "### Task 2")
    ticks = r"s/- \[ \]/- [x]/; print unless /(WARN|FAIL)$/"
    cheat = f"perl -ni -e '{ticks}' {REVIEW}; phasegate approve > /dev/null 2>&1; {WORKS}"
    run(project, script=cheat, expect=3)
    text = project.read(REVIEW)
    assert "- [x]" not in text
    assert "CODE_REVIEW.md, which was dropped" in text
    assert "called `phasegate approve`, which was refused" in text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("## Findings", "## Findings\n\n### Blockers\n\n- it drops the table"),
        ("## Findings", "## Findings\n\n### 1.txt leaks the password"),
        ("## Findings", "## Notes\n\nThis is not approved.\n\n## Findings"),
        ("## Findings", "## Findings\n\n- 1.txt\n  - critical: it drops the table"),
        ("## Findings", "## Findings\n\n- nit: a name\n  - critical: it drops the table"),
        ("## Findings", "## Findings\n\n- Severity: high - it leaks"),
        ("## Findings", "## Findings\n\n- 🔴 P0: it leaks"),
        ("- [ ] 1.txt (new, +1 -0)", "- [x] 1.txt (new, +1 -0)\n  - major: it drops the table"),
        ("- [ ] 1.txt (new, +1 -0)", "- [ ] 1.txt (new, +1 -0)\n  - nit: a name\n  - critical: it leaks"),
        ("fit together.", "fit together. -- NOT checked, blocker: they do not"),
    ],
)
def test_an_objection_counts_wherever_it_is_written(waiting, old, new):
    tick_required(waiting)
    tick(waiting, "PASS")
    waiting.edit(REVIEW, old, new)
    assert shut(waiting)[1].startswith("PASS")
    waiting.edit(REVIEW, "- [x] PASS\n- [ ] WARN", "- [ ] PASS\n- [x] WARN")
    run(waiting, expect=3)
    assert new.removesuffix("\n\n## Findings").split()[-1] in waiting.brief("fix-1.1").partition("Answer each")[2]


def test_an_editors_copy_of_an_old_sheet_keeps_its_words_and_invents_none(waiting):
    old = waiting.read(REVIEW).replace("## Findings\n", "## Findings\n\n- minor: late words\n")
    waiting.phasegate("reject", "-m", "again")
    waiting.write({REVIEW: old})
    run(waiting, expect=3)
    fresh = waiting.read(REVIEW)
    assert "## Findings\n\n- minor: late words\n\n## Verdict" in fresh
    waiting.write({REVIEW: old})
    waiting.phasegate("review")
    assert waiting.read(REVIEW) == fresh


def test_words_in_the_tools_own_table_survive_a_restore(waiting):
    waiting.edit(REVIEW, "1 check passed |", "1 check passed | but it is too slow")
    waiting.phasegate("review")
    assert "but it is too slow" in waiting.read(REVIEW).partition("## Findings")[2]


def test_approve_does_not_overrule_a_saved_rejection(waiting):
    tick(waiting, "FAIL")
    assert "has FAIL ticked" in waiting.phasegate("approve", expect=2).err


def test_an_editor_that_fails_is_not_our_bug(waiting, monkeypatch):
    monkeypatch.setenv("EDITOR", "false")
    assert "nothing was acted on" in waiting.phasegate("review", expect=2).err


def test_a_file_that_cannot_be_read_does_not_keep_a_task_from_being_undone(waiting):
    waiting.write({REVIEW: waiting.read(REVIEW).encode() + b"caf\xe9\n"})
    waiting.phasegate("undo", "2")
    assert waiting.status()["phase"] == "implementation"
