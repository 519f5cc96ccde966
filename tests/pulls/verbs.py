"""What people do around a pull request."""

import os

from tests.branches import on_main
from tests.reviews.desk import FIXES

BRANCH = "phasegate/plan"


def open_pull(project, *tasks, script=FIXES, **parts):
    project.plan(*tasks, **parts)
    project.git("push", "-q", "origin", "main")
    project.run(script, workflow="pull-request", expect=3)
    return project.phasegate("pr")


def advance(project, target="plan", expect=3):
    return project.phasegate("run", target, "--no-agent", "--remote", "origin", expect=expect)


def phase(project, target="plan"):
    return project.status(target)["phase"]


def lose_token():
    del os.environ["GITHUB_TOKEN"]


def squash(project, branch):
    """Into the local main."""
    with on_main(project):
        project.git("merge", "-q", "--squash", branch)
        project.git("commit", "-q", "-m", f"Squash {branch}")


def merge_on_github(project, hub, number=1):
    """A squash, after which GitHub deletes the branch. The local main does not move."""
    pull, before = hub.pulls[number - 1], project.git("rev-parse", "main")
    fetched = project.git("rev-parse", "refs/remotes/origin/main")
    squash(project, hub.tip(pull["head"]["ref"]))
    project.git("push", "-q", "origin", "main", f":{pull['head']['ref']}")
    project.git("update-ref", "refs/heads/main", before)
    project.git("update-ref", "refs/remotes/origin/main", fetched)
    pull |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}
