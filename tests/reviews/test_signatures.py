"""With `require.signers`, only a signed approval opens a person's gate."""

import shutil
import subprocess

import pytest

from tests.sandbox import WORKS, task

pytestmark = needs_openssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")


def sign_with(project, name):
    key = project.scratch / name
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(key))
    return f"{name}@example.invalid {key.with_suffix('.pub').read_text()}"


@pytest.fixture
def waiting(project):
    project.commit({"signers": sign_with(project, "owner"), "phasegate.yaml": "require: {signers: signers}\n"})
    project.plan(task(1))
    project.run(WORKS, workflow="reviewed", expect=3)
    return project


def refusal(project):
    return project.phasegate("verify", "--base", "main", "--no-rerun", expect=1).text


def test_a_signed_approval_holds_after_a_squash(waiting):
    waiting.phasegate("approve", "--yes")
    assert "is signed by owner@example.invalid" in waiting.phasegate("verify", "--base", "main").out
    waiting.git("reset", "--soft", "main")
    waiting.git("commit", "-qm", "Everything at once")
    waiting.phasegate("verify", "--base", "main")


def test_a_run_does_not_sign_a_tick_that_it_finds(waiting):
    waiting.edit("agent-work/plan/CODE_REVIEW.md", "- [ ] PASS", "- [x] PASS")
    assert "takes only signed approvals" in waiting.phasegate("run", expect=3).text
    waiting.phasegate("approve", "--yes")
    assert waiting.status()["standing"] == "complete"


def test_a_key_that_is_not_listed_is_told_so(waiting):
    sign_with(waiting, "stranger")
    assert "your key is not in signers" in waiting.phasegate("approve", "--yes", expect=4).err


def test_a_branch_cannot_list_its_own_signer(waiting):
    waiting.commit({"signers": sign_with(waiting, "stranger")})
    waiting.phasegate("run", expect=3)
    waiting.phasegate("approve", "--yes")
    assert "has no good signature" in refusal(waiting)


def test_a_branch_cannot_drop_the_setting(waiting):
    waiting.commit({"phasegate.yaml": "{}\n"})
    waiting.phasegate("run", expect=3)
    waiting.phasegate("approve", "--yes")
    assert "is not signed" in refusal(waiting)


def test_a_signature_cannot_be_moved_to_other_code(waiting, monkeypatch):
    made = []
    with monkeypatch.context() as patch:
        patch.setattr(
            "orchestrator.review.rounds.signer_of", lambda _, __, decided, ___: made.append(decided.signature)
        )
        waiting.phasegate("approve", "--yes", expect=4)
    waiting.git("checkout", "--", "agent-work")
    waiting.commit({"1.txt": "other code\n"})
    waiting.phasegate("run", expect=3)
    monkeypatch.setattr("orchestrator.review.rounds.sign", lambda *_: made[0])
    monkeypatch.setattr("orchestrator.review.rounds.signer_of", lambda *_: "owner")
    waiting.phasegate("approve", "--yes")
    assert "has no good signature" in refusal(waiting)
