"""A reviewer's verbs, and scripted reviewing agents."""

import json
import shlex

from tests.sandbox import WORKS, task

REVIEW = "agent-work/plan/CODE_REVIEW.md"
FOCUS = "## Review Focus\n\n- The parts fit together."
FIXES = f'{WORKS}; case $PHASEGATE_TASK in fix-*) echo "$PHASEGATE_TASK" >> 1.txt; rm $PHASEGATE_TASK.txt;; esac'
"""An agent that answers findings by changing 1.txt."""


def open_review(project, **parts):
    project.plan(task(1, "Manual: part one looks right"), task(2, "Manual: part two looks right"), head=FOCUS, **parts)
    return run(project, expect=3)


def run(project, *args, script=FIXES, workflow="reviewed", **options):
    return project.run(script, *args, workflow=workflow, **options)


def tick(project, *labels, path=REVIEW):
    for label in labels:
        project.edit(path, f"\n- [ ] {label}", f"\n- [x] {label}")


def tick_required(project):
    tick(project, "The parts fit", "Flag: task 1", "Flag: task 2")


def find(project, *findings, path=REVIEW):
    project.edit(path, "## Findings\n", "## Findings\n\n" + "".join(f"- {finding}\n" for finding in findings))


def verdict(name, *texts, severity="major", **more):
    findings = [{"severity": severity, "file": "1.txt", "line": 1, "text": text} for text in texts]
    return f"echo {shlex.quote(json.dumps({'verdict': name, 'findings': findings, **more}))}"


def reviewer(project, *answers):
    """A command that gives each answer in turn, and the last from then on. Its briefs are kept."""
    count = f'"{project.scratch}/reviews"'
    cases = "".join(f"{n}) {answer};; " for n, answer in enumerate(answers[:-1], 1))
    brief = f'"{project.scratch}/brief-review-$n"'
    return f"echo >> {count}; n=$(wc -l < {count}); cat > {brief}; case $n in {cases}*) {answers[-1]};; esac"


def reviews(project):
    file = project.scratch / "reviews"
    return len(file.read_text()) if file.exists() else 0
