"""An auditor's verbs, and those of someone who cheats."""

import json

from orchestrator.journal import codec
from orchestrator.journal.packing import pack
from tests.sandbox import WORKS

LINES = "".join(f"line {number}\n" for number in range(1, 11))
APPENDS = f'{WORKS}; echo "$PHASEGATE_TASK" >> shared.txt'
BASE = ("--base", "main")


def verify(project, *args, expect=0):
    return project.phasegate("verify", *args, "--json", expect=expect).json


def violations(project, *args):
    """Each as a person sees it."""
    return [f"{v['file']}:{v['line']}: {v['message']}" for v in verify(project, *args, expect=1)["violations"]]


def said(project, text, *args):
    """The one violation that has `text`."""
    found = violations(project, *args)
    matches = [violation for violation in found if text in violation]
    assert len(matches) == 1, found
    return matches[0]


def journal(project):
    return next(path for path in project.files() if path.endswith(".jsonl") and ".sheets" not in path)


def record(project, kind):
    """The file and line of the first of a kind."""
    lines = project.read(path := journal(project)).split("\n")
    return path, next(number for number, line in enumerate(lines, 1) if f'"type":"{kind}"' in line)


def replace_line(project, place, change):
    path, number = place
    lines = project.read(path).splitlines(keepends=True)
    lines[number - 1] = change(lines[number - 1])
    project.commit({path: "".join(lines)})


def rewrite(project, place, change):
    def changed(line):
        change((data := json.loads(line))["event"])
        return json.dumps(data) + "\n"

    replace_line(project, place, changed)


def forge(project, *events):
    """Add records that phasegate never wrote."""
    text = project.read(path := journal(project))
    records = (codec.new_record(event, clock) for clock, event in enumerate(events, text.count("\n")))
    project.commit({path: text + "".join(json.dumps(pack(each, [])) + "\n" for each in records)})


def remove(project, path):
    project.git("rm", "-rq", path)
    project.git("commit", "-qm", "Remove it")


def squash(project):
    project.git("reset", "-q", "--soft", project.git("merge-base", "main", "HEAD"))
    project.git("commit", "-qm", "All of it")


def as_in_ci(project):
    """A clone with no identity and no local branch, detached on the merge of the branch into main."""
    branch, clone = project.git("branch", "--show-current"), project.clone()
    clone.git("switch", "-q", "--detach", "origin/main")
    clone.git("merge", "-q", "--no-ff", "-m", "Merge", f"origin/{branch}")
    clone.git("branch", "-D", branch)
    clone.git("remote", "set-head", "origin", "-d")
    clone.git("config", "--remove-section", "user")
    clone.git("config", "user.useConfigOnly", "true")
    return clone
