"""An auditor's verbs, and those of someone who cheats."""

import json

from orchestrator.journal import codec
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


def record(project, kind, index=0):
    return [path for path in project.files() if f"-{kind}-" in path][index]


def rewrite(project, path, change):
    data = json.loads(project.read(path))
    change(data["event"])
    project.commit({path: json.dumps(data, indent=2)})


def forge(project, *events):
    """Add records that phasegate never wrote."""
    journal = [path for path in project.files() if "/journal/" in path]
    records = [codec.new_record(event, clock) for clock, event in enumerate(events, len(journal))]
    folder = journal[0].rpartition("/")[0]
    project.commit({f"{folder}/{codec.file_name(each)}": codec.encode(each) for each in records})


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
