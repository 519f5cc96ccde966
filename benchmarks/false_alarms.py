"""Replays a repository's last commits through phasegate, one item each, and prints every flag with its lines.

The agent applies the commit. The task names no file, which is the worst case for flags. The repository is only read.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import indent

PLAN = "# Replay\n\n### Task 1: Apply the change\n- [ ] Apply it\n"


def git(folder: Path, *args: str) -> str:
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def replay(source: Path, commit: str, check: str) -> dict:
    """The item's status, once it has gone as far as it can."""
    with tempfile.TemporaryDirectory() as scratch:
        clone, plan = Path(scratch, "clone"), Path(scratch, "replay.md")
        plan.write_text(PLAN)
        git(source, "clone", "--no-checkout", ".", str(clone))
        git(clone, "checkout", "-B", "main", f"{commit}^")
        git(clone, "remote", "remove", "origin")
        git(clone, "config", "user.name", "Replay")
        git(clone, "config", "user.email", "replay@example.invalid")
        agent = f"git diff-tree -p --binary {commit}^ {commit} | git apply"
        options = ["--workflow", "quick", "--attempts", "1", "--agent-cmd", agent, "--check", check, "--json"]
        command = [sys.executable, "-m", "orchestrator", "run", str(plan), *options]
        env = {"PATH": os.environ["PATH"], "HOME": scratch}
        return json.loads(subprocess.run(command, cwd=clone, env=env, capture_output=True, check=False).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--check", required=True, help="the project's own suite")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--tip", default="HEAD")
    args = parser.parse_args()
    last = ("--first-parent", "--min-parents=1", "--reverse", f"-{args.commits}")
    commits, flagged, unlanded = git(args.repository, "rev-list", *last, args.tip, "--").split(), 0, 0
    for commit in commits:
        status = replay(args.repository, commit, args.check)
        if "error" in status:
            sys.exit(status["error"]["message"])
        (task,) = status["tasks"]
        print(f"{git(args.repository, 'log', '-1', '--format=%h %s', commit)}: {task['state']}", flush=True)
        for flag in status["flags"]:
            print(f"  {flag['kind']}: {flag['text']}\n{indent(flag['lines'], '    ')}")
        flagged += bool(status["flags"])
        unlanded += task["state"] != "done"
    print(f"{len(commits)} changes: {flagged} flagged, {unlanded} did not land")


if __name__ == "__main__":
    main()
