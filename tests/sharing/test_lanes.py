"""Several clones share one item through a bare remote."""

import signal
from collections import Counter

import pytest

from tests.sandbox import WORKS, Sandbox, task, until, wait_for

pytestmark = pytest.mark.scenario


@pytest.fixture
def clones(project):
    def make(*tasks, count=2, settings="workflow: quick\n", **parts):
        project.commit({"phasegate.yaml": settings})
        project.plan(*tasks, **parts)
        project.git("clone", "-q", "--bare", ".", "../origin.git")
        origin = Sandbox(project.root.parent / "origin.git")
        origin.git("config", "receive.denyNonFastForwards", "true")
        return origin, *(origin.clone(f"clone-{number}") for number in range(count))

    return make


def lane(clone, script, *args):
    return clone.spawn("run", "plan.md", "--remote", "origin", "--agent-cmd", clone.agent(script), *args)


def finish(process, expect=0):
    output = process.communicate()[0]
    assert process.returncode == expect, output
    return output


def test_three_clones_land_thirty_tasks_once_each_though_one_is_killed(clones):
    tasks = [task(n, f"After: {n - 10}" if n > 10 else "After: none") for n in range(1, 31)]
    origin, doomed, *others = clones(*tasks, count=3, settings="workflow: quick\nlimits: {lease: 9, jobs: 2}\n")
    hangs = f"[ $(wc -l < {doomed.scratch}/calls) -lt 4 ] || {until(f'test -f {doomed.scratch}/dead')}; {WORKS}"
    waits = f"{until(f'test -f {doomed.scratch}/calls')}; {WORKS}"
    victim, *survivors = lane(doomed, hangs), *(lane(clone, waits) for clone in others)
    wait_for(lambda: len(doomed.calls()) >= 4, seconds=120)
    victim.send_signal(signal.SIGKILL)
    victim.communicate()
    (doomed.scratch / "dead").touch()
    assert "has expired" in "".join(map(finish, survivors))
    assert Counter(origin.landed("phasegate/plan")) == Counter(map(str, range(1, 31)))
    assert max(Counter(call for clone in others for call in clone.calls()).values()) == 1
    assert origin.git("for-each-ref", "refs/phasegate") == ""
    assert doomed.run("false", "--remote", "origin", "--json").json["phase"] == "complete"


def test_a_landing_that_loses_the_race_is_checked_again_on_the_new_tip(clones):
    origin, first, second = clones(task(1), task(2, "After: none"))
    began, go = first.scratch / "began", first.scratch / "go"
    slow = f"if [ -f 1.txt ] && [ ! -f 2.txt ]; then touch {began}; {until(f'test -f {go}')}; fi"
    check = f"{slow}; ! [ -f 1.txt -a -f 2.txt ] || test -f mended"
    racer = lane(
        first, f"{WORKS}; [ $PHASEGATE_ATTEMPT = 1 ] || touch mended", "--jobs", "1", "--check", check, "--lane", "one"
    )
    wait_for(began.exists)
    assert "claimed, by one" in second.run(WORKS, "--remote", "origin", "--no-wait", expect=4).err
    go.touch()
    finish(racer)
    assert (first.calls(), second.calls(), origin.landed("phasegate/plan")) == (["1.1", "1.2"], ["2.1"], ["2", "1"])


def test_what_was_done_here_meanwhile_is_merged_and_shared(clones):
    origin, first, second = clones(task(1), task(2), task(3))
    first.run(WORKS, "--remote", "origin", "--task", "1")
    second.run(WORKS, "--remote", "origin", "--task", "2")
    first.phasegate("note", "Made with no remote.")
    first.run(WORKS, "--remote", "origin")
    assert "Made with no remote." in first.document("EXECUTION_LOG.md")
    assert origin.git("rev-parse", "phasegate/plan") == first.git("rev-parse", "HEAD")
    assert first.calls() == ["1.1", "3.1"]


def test_a_remote_that_refuses_pauses_the_run_and_keeps_the_work(clones):
    origin, clone = clones(task(1), count=1)
    clone.phasegate("run", "plan.md", "--remote", "origin", "--no-agent", expect=3)
    origin.hook("update", 'case $1 in refs/heads/*) echo "protected branch"; exit 1;; esac', folder="hooks")
    assert "protected branch" in clone.run(WORKS, "--remote", "origin", expect=4).err
    (origin.root / "hooks/update").unlink()
    clone.run(WORKS, "--remote", "origin")
    assert clone.calls() == ["1.1"]


def test_an_unknown_remote_is_refused(clones):
    _, clone = clones(task(1), count=1)
    assert "Did you mean 'origin'?" in clone.run(WORKS, "--remote", "orign", expect=2).err
