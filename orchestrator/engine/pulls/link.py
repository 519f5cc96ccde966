"""The way from an item to its pull request."""

import os

from orchestrator.engine.item import Item
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.forge.client import Forge
from orchestrator.forge.model import Pull
from orchestrator.forge.site import find_site
from orchestrator.process.withheld import github_token


class Link:
    def __init__(self, project: Project, remote: str | None, say: Listener) -> None:
        self.remote = project.remote(remote or "origin")
        self.say = say
        self.forge = Forge(find_site(os.environ, self.remote.urls()), github_token(), self.warn)

    def warn(self, text: str) -> None:
        self.say(Progress("warn", text))

    def pull_of(self, item: Item) -> Pull | None:
        """The branch's open one, or else the item's last. An earlier item may have had a branch of this name."""
        started, known = item.state.started, item.state.pull
        is_read_from_base = item.branch in (started.base_branch, item.project.default_branch())
        pulls = self.forge.pulls(started.branch if is_read_from_base else item.branch)
        last = (pull for pull in pulls if known and pull.number == known.number)
        return next((p for p in pulls if p.state == "open" and not is_read_from_base), None) or next(last, None)
