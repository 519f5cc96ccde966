"""From a request to a run that can work. All that can be refused is refused before anything changes."""

from orchestrator.engine.calls.crew import crew_for, require_installed, with_installed_agent
from orchestrator.engine.context import Run
from orchestrator.engine.items.footing import footing_for
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.items.request import item_to_run
from orchestrator.engine.items.roster import Roster
from orchestrator.engine.items.stacking import joined, warn_of_missing
from orchestrator.engine.items.target import resolve_in
from orchestrator.engine.items.turn import require_turn
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.engine.recovery import recover
from orchestrator.engine.rules import remarks_on_folder
from orchestrator.engine.sharing import take_in
from orchestrator.engine.start import resume, start


class Opening:
    def __init__(self, project: Project, target: str | None, options: Options, *, apart: bool = False) -> None:
        branch = project.require_committable()
        recover(project)
        if options.remote:
            # Another clone may have started the item, on a branch of its own or on this one.
            remote = project.remote(options.remote)
            remote.fetch([BRANCH_PREFIX] if branch.startswith(BRANCH_PREFIX) else [BRANCH_PREFIX, branch])
            if options.here or branch != project.default_branch():
                take_in(project, remote, branch)
        roster = Roster(project)
        self._options, self._catalog = options, roster.catalog
        self._found = resolve_in(roster.catalog, target)
        self._earlier = require_turn(roster, self._found)
        is_new = isinstance(self._found, PlanFile)
        self._footing = footing_for(roster.catalog, self._earlier, options, apart=apart) if is_new else None
        self.item = item_to_run(project, self._found, options, self._footing)
        crew_for(self.item, options)

    def engage_agents(self) -> Options:
        """For a command that calls agents. Returns the options, with the client that it found if none was named."""
        self._options = with_installed_agent(self.item, self._options)
        require_installed(crew_for(self.item, self._options))
        return self._options

    def open(self, say: Listener) -> Run:
        """Start the item, or go to its branch."""
        item, found, options = self.item, self._found, self._options
        if self._footing:
            item = item_to_run(item.project, found, options, joined(item, self._footing, say))
        ledger = start(item, found, say, options) if isinstance(found, PlanFile) else resume(found, say, options)
        warn_of_missing(self._catalog, ledger.item, self._earlier, say)
        for remark in remarks_on_folder(ledger.item):
            say(Progress("warn", remark))
        return Run(ledger, options, say)
