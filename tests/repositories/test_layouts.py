"""Repositories as people have them. Each takes a plan through a task, a person's review, the archive and `verify`."""

import shlex
import subprocess
import sys

import pytest

from tests.reviews.desk import REVIEW
from tests.sandbox import Sandbox, plan_text, task

pytestmark = pytest.mark.scenario

PLAN = plan_text(task(1, "Files: `src/é 1.txt`", check="grep -q work src/*1.txt"))
AGENT = 'mkdir -p src; echo work > "src/é 1.txt"'
ROT13 = "tr a-mn-z n-za-m"


def configure(project, settings):
    for name, value in settings.items():
        project.git("config", name, str(value))


def finish(project, plan="plan.md"):
    """`plan` is as the user types it."""
    others = ("status", "--porcelain", "--", ":!*.md")
    before = project.git(*others)
    project.run(AGENT, target=plan, workflow="reviewed", expect=3)
    (review,) = project.root.glob(REVIEW.replace("plan", "*"))
    review.write_bytes(review.read_bytes().replace(b"- [ ] PASS", b"- [x] PASS"))
    project.run(AGENT, target=plan, workflow="reviewed")
    project.phasegate("verify", "--base", "main")
    assert (project.landed(), project.calls()) == (["1"], ["1.1"])
    assert project.read("src/é 1.txt") == "work\n"
    assert (project.git(*others), project.git("diff", "HEAD", "--name-only")) == (before, "")
    (archived,) = project.root.glob(f"agent-work/archive/*/*/{review.parent.name}")
    assert any("- [x] Write part 1" in file.read_text() for file in archived.glob("*.md"))


def linked_worktree(project, monkeypatch):
    project.git("clone", "-q", "--bare", ".", "../bare.git")
    project.git("-C", "../bare.git", "worktree", "add", "-q", "-b", "feature", "../linked")
    return Sandbox(project.root.parent / "linked")


def inside_a_submodule(project, monkeypatch):
    library = Sandbox.create(project.root.parent / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "library")
    return Sandbox(project.root / "library")


def with_a_submodule(project, monkeypatch):
    inside_a_submodule(project, monkeypatch).scratch.rmdir()
    configure(project, {"submodule.recurse": True})
    project.git("commit", "-q", "-m", "Add the library")
    project.commit({"phasegate.yaml": "checks: [test -f library/README.md]\n"})


def sha256(project, monkeypatch):
    return Sandbox.create(project.root.parent / "sha256", "--object-format=sha256")


def filters(project, monkeypatch):
    """One hides the code from git. The other, like `ident`, makes the plan differ from its blob."""
    configure(project, {"filter.hide.clean": ROT13, "filter.hide.smudge": ROT13, "filter.hide.required": True})
    configure(project, {"filter.word.clean": "sed s/all.the/ALL/", "filter.word.smudge": "sed 's/ALL/all the/'"})
    project.commit({".gitattributes": "*.txt filter=hide\nplan.md filter=word\n"})


def sparse(project, monkeypatch):
    project.commit({"src/keep": "", "far/away": "", "phasegate.yaml": "checks: [test -f far/away]\n"})
    project.git("sparse-checkout", "set", "src")


def logs_in_another_encoding(project, monkeypatch):
    configure(project, {"i18n.logOutputEncoding": "UTF-16"})


def local_folder_elsewhere(project, monkeypatch):
    (project.scratch / "local").mkdir()
    (project.root / ".phasegate").symlink_to(project.scratch / "local")


LAYOUTS = [linked_worktree, inside_a_submodule, with_a_submodule, sha256, filters, sparse, local_folder_elsewhere]


@pytest.mark.parametrize("layout", [*LAYOUTS, logs_in_another_encoding])
def test_a_whole_item_in_a_repository_as_people_have_it(project, monkeypatch, layout):
    project = layout(project, monkeypatch) or project
    project.identify()
    project.write({"plan.md": PLAN})
    monkeypatch.chdir(project.root)
    finish(project)


def test_a_whole_item_in_a_reftable_once_a_revert_is_out_of_the_way(tabled):
    tabled.commit({"plan.md": PLAN})
    tabled.commit({"notes.txt": "Mine.\n"})
    tabled.git("revert", "--no-commit", "HEAD")
    assert "a revert is in progress" in tabled.run(AGENT, expect=2).err
    tabled.git("revert", "--abort")
    finish(tabled)


def test_a_whole_item_with_windows_line_ends(project):
    configure(project, {"core.autocrlf": True, "core.safecrlf": True})
    project.commit({"plan.md": PLAN.replace("\n", "\r\n")})
    finish(project)
    assert (project.root / "src/é 1.txt").read_bytes() == b"work\r\n"


def test_a_whole_item_from_a_subfolder_behind_a_link_with_odd_names(sealed, monkeypatch):
    project = Sandbox.create(sealed / "Zoë's project")
    project.write({"my docs/計画 é.md": PLAN})
    (project.root / "my docs/current.md").symlink_to("計画 é.md")
    project.commit({"my docs/keep": ""})
    (sealed / "link").symlink_to(project.root)
    monkeypatch.chdir(sealed / "link/my docs")
    finish(project, plan=str(sealed / "link/my docs/current.md"))


def test_every_commit_of_an_item_is_signed_and_seen_by_the_hooks(project):
    key = project.scratch / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (signers := project.scratch / "signers").write_text(f"* {key.with_suffix('.pub').read_text()}")
    configure(project, {"gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": signers})
    configure(project, {"commit.gpgsign": True, "core.hooksPath": "my hooks"})
    project.hook("commit-msg", 'echo "Hooked: yes" >> "$1"', folder="my hooks")
    project.write({"plan.md": PLAN})
    finish(project)
    marks = project.git("log", "--format=%G? %(trailers:key=Hooked,separator=)", "main..")
    assert set(marks.split("\n")) == {"G Hooked: yes"}


def test_an_item_starts_from_a_git_hook(project, monkeypatch):
    """In a linked worktree, git hands its hooks the variables that name that checkout's index and HEAD."""
    linked = linked_worktree(project, monkeypatch)
    linked.identify()
    run = [sys.executable, "-m", "orchestrator", "run", "plan.md", "--agent-cmd", linked.agent(AGENT)]
    log = linked.scratch / "log"
    linked.hook("post-commit", f"{shlex.join(run)} >> {log} 2>&1", folder="../bare.git/hooks")
    linked.commit({"plan.md": PLAN})
    assert linked.landed() == ["1"], log.read_text()
    (linked.root / "../bare.git/hooks/post-commit").unlink()
    finish(linked)


@pytest.mark.parametrize(
    ("link", "is_committed"), [("agent-work", False), ("agent-work/archive", True), (".phasegate", True)]
)
def test_a_folder_of_ours_that_is_a_link_is_refused_until_it_is_removed(project, link, is_committed):
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(project.scratch)
    if is_committed:
        project.git("add", link)
        project.git("commit", "-q", "-m", "Add a link")
    project.write({"plan.md": PLAN})
    error = project.run(AGENT, "--json", expect=2).json["error"]
    assert error["message"].startswith(link)
    assert not any(project.scratch.iterdir())
    assert error["hint"].endswith(f": {'git ' * is_committed}rm {link}")


def test_a_line_break_in_the_repositorys_path_is_refused(sealed):
    assert "line break" in Sandbox.create(sealed / "two\nlines").phasegate("status", expect=2).err


def test_a_plan_that_a_filter_would_hide_from_us_is_refused(project):
    configure(project, {"filter.hide.clean": ROT13, "filter.hide.smudge": ROT13})
    project.commit({".gitattributes": "plan.md filter=hide\n"})
    project.write({"plan.md": PLAN})
    assert "`plan.md -filter`" in project.run(AGENT, expect=2).err
    assert project.git("branch") == "* main"
