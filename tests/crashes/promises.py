"""The seven promises, as checks of what one command did. They ask git, and trust phasegate for nothing."""

import json
import re
import shutil
import subprocess

PLAN = "plan.md"
_CODE = re.compile(r"(?!agent-work/|plan\.md$|upstream)")


def without_ticks(plan):
    return plan.replace(b"- [x] Write", b"- [ ] Write")


class Witness:
    """Knows what the user has done, which is all that the promises are measured against."""

    def __init__(self, project, plan):
        self.project = project
        self.plan = plan
        """As the user last saved it."""
        self.saved, self.staged = {}, {}
        """The user's uncommitted work, by path."""
        self.approved = None
        self._cloned = None

    def blob(self, name):
        shown = subprocess.run(["git", "cat-file", "blob", name], cwd=self.project.root, capture_output=True)
        return None if shown.returncode else shown.stdout

    def subject(self):
        """What an approval given now would cover."""
        entries = self.project.git("ls-tree", "-r", "HEAD").split("\n")
        return [entry for entry in entries if _CODE.match(entry.partition("\t")[2])], without_ticks(self.plan)

    def tips(self):
        return self.project.git("rev-parse", "main", "HEAD").split()

    def judge(self, tips, answer):
        """`tips` are from before the command. There is no `answer` if it was killed."""
        for commit in self.project.git("rev-list", f"{tips[1]}..HEAD").split():
            tasks = self.project.landed(f"{commit}^!")
            added = self.project.git("show", "--format=", "--name-only", "--diff-filter=A", commit).split("\n")
            self.done_is_proved(commit, tasks)
            self.one_step_is_one_commit(commit, tasks)
            if any(path.endswith("/complete.log") for path in added):
                self.the_gate_had_evidence(commit)
        self.nothing_is_lost(*tips)
        if answer:
            self.only_boxes_change()
            self.a_stop_names_the_next_command(answer)

    def passes(self, commit, task):
        return self.blob(f"{commit}:{task}.txt") == b"good\n"

    def done_is_proved(self, commit, tasks):
        for task in filter(str.isdigit, tasks):
            assert self.passes(commit, task), f"task {task} landed on a tree where its check fails"

    def the_gate_had_evidence(self, commit):
        assert self.approved == self.subject(), "it was archived, and nobody approved this code and this plan"
        status = self.project.status()
        verdicts = [event for event in self.events(commit).values() if event["type"] == "decided"]
        for row in status["tasks"]:
            assert row["state"] in ("done", "skipped")
            if row["state"] == "done" and row["id"].isdigit() and not self.passes(commit, row["id"]):
                assert any("check-broken" in str(verdict) for verdict in verdicts), "a failing check was not shown"

    def git_holds_the_state(self):
        tip = self.project.git("rev-parse", "HEAD")
        # Saved edits to the plan and the review count here, and no clone has them.
        if tip == self._cloned or self.project.git("status", "--porcelain", "--", PLAN, "agent-work"):
            return
        self._cloned, clone = tip, self.project.clone(f"{self.project.root.name}-clone")
        here, there = (_standing(each.status()) for each in (self.project, clone))
        shutil.rmtree(clone.root)
        clone.scratch.rmdir()
        assert here == there
        landed = self.project.landed()
        assert all(task in landed for task, state in here["tasks"].items() if state == "done")

    def events(self, commit):
        """By their records' ids."""
        paths = (path for path in self.project.files(commit) if re.search(r"/journal/\w+\.jsonl$", path))
        records = (json.loads(line) for path in paths for line in self.blob(f"{commit}:{path}").splitlines())
        return {record["id"]: record["event"] for record in records}

    def one_step_is_one_commit(self, commit, tasks):
        changed, before = self.project.changed_by(commit), self.events(f"{commit}^")
        added = [event for key, event in self.events(commit).items() if key not in before]
        assert [event["task"] for event in added if event["type"] == "landed"] == tasks
        if not tasks and not any(event["type"] == "undone" for event in added):
            assert not list(filter(_CODE.match, changed)), "code changed in a commit that is no task's"
        for task in tasks:
            assert "agent-work/plan/EXECUTION_LOG.md" in changed
            assert not task.isdigit() or f"[x] Write part {task}".encode() in self.blob(f"{commit}:{PLAN}")
        files = self.project.files(commit)
        is_active = {PLAN in files, any(path.startswith("agent-work/plan/") for path in files)}
        assert is_active == {not any(path.startswith("agent-work/archive/") for path in files)}

    def nothing_is_lost(self, main, tip):
        project = self.project
        assert {path: (project.root / path).read_bytes() for path in self.saved} == self.saved
        assert {path: self.blob(f":{path}") for path in self.staged} == self.staged
        for path, content in [*self.saved.items(), *self.staged.items()]:
            assert self.blob(f"HEAD:{path}") != content, f"the user's {path} was committed"
        assert (project.git("rev-parse", "main"), project.git("rev-list", f"HEAD..{tip}")) == (main, "")
        refs = project.git("for-each-ref", "--format=%(refname)")
        assert "refs/stash" not in refs
        for task in re.findall(r"block task (\S+)", project.git("log", "--format=%s", f"{tip}..HEAD")):
            assert re.search(rf"refs/phasegate/attempts/.*/{task}-", refs), f"task {task}'s failed attempt is gone"

    def only_boxes_change(self):
        root = self.project.root
        copies = [root / PLAN] if (root / PLAN).exists() else root.glob(f"agent-work/archive/*/*/*/{PLAN}")
        # A fault can leave a file half written. Git has the whole of it, and the next command goes on from there.
        versions = [without_ticks(data) for data in (*(file.read_bytes() for file in copies), self.committed_plan())]
        assert without_ticks(self.plan) in versions

    def committed_plan(self):
        return self.blob("HEAD:" + next(path for path in self.project.files() if path.endswith(PLAN)))

    def a_stop_names_the_next_command(self, answer):
        assert answer.code in (0, 1, 2, 3, 4), answer.text
        if answer.code:
            assert re.search(r"(?m)^(error|paused|waiting|failed|blocked|ready): \S", answer.text), answer.text
            assert len(re.findall(r"(?m)^(?:hint|next): \S", answer.text)) == 1, answer.text


def _standing(status):
    """A claim stays in its checkout."""
    tasks = {row["id"]: row["state"].replace("running", "ready") for row in status["tasks"]}
    return {"tasks": tasks, **{key: status[key] for key in ("phase", "round", "flags", "folder")}}
