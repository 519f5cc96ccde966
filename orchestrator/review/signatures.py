"""Signs a person's verdict with the SSH key that git signs with, and checks that against an allowed-signers file."""

import shlex
import tempfile
from pathlib import Path

import msgspec

from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.records import Decided
from orchestrator.text import one_line

_NAMESPACE = "phasegate"
_HINT = "Give git an SSH key: git config gpg.format ssh && git config user.signingkey ~/.ssh/id_ed25519.pub"


def meaning(item: Item, decided: Decided) -> bytes:
    """It names no commit, so it outlives a rebase or a squash."""
    flags = sorted((flag.kind, flag.text, flag.task, flag.check, flag.path, flag.lines) for flag in decided.cleared)
    about = [item.id, item.state.uid, decided.phase, decided.round, decided.subject.digest, decided.verdict, flags]
    return msgspec.json.encode(about)


def sign(space: Workspace, item: Item, decided: Decided) -> str:
    settings = {key: value or "" for _, (key, value) in item.project.repo.git.config.entries()}
    key = settings.get("user.signingkey", "")
    if not key and (command := settings.get("gpg.ssh.defaultkeycommand")):
        key = space.launcher.attend(shlex.split(command)).stdout.decode().partition("\n")[0]
    if not key or settings.get("gpg.format") != "ssh":
        raise Paused("cannot-sign", "this project requires signed approvals, and git has no SSH key", hint=_HINT)
    with tempfile.TemporaryDirectory() as scratch:
        file, program = item.project.root / Path(key).expanduser(), settings.get("gpg.ssh.program", "ssh-keygen")
        # As git has it, the setting may be the public key itself, whose private half an agent holds.
        if is_literal := key.startswith(("key::", "ssh-")):
            (file := Path(scratch, "key.pub")).write_text(key.removeprefix("key::"))
        (message := Path(scratch, "verdict")).write_bytes(meaning(item, decided))
        words = [program, "-Y", "sign", "-n", _NAMESPACE, "-f", str(file), *["-U"] * is_literal, str(message)]
        code, _, errors = _run(space, words)
        if code:
            raise Paused("cannot-sign", f"the verdict could not be signed: {errors}", hint=_HINT)
        return message.with_suffix(".sig").read_text()


def signer_of(space: Workspace, item: Item, decided: Decided, allowed: bytes) -> str | None:
    """None unless the signature is good, and by one of the `allowed`."""
    with tempfile.TemporaryDirectory() as scratch:
        (signers := Path(scratch, "signers")).write_bytes(allowed)
        (signature := Path(scratch, "signature")).write_text(decided.signature)
        files = ["-f", str(signers), "-s", str(signature)]
        for name in _run(space, ["ssh-keygen", "-Y", "find-principals", *files])[1].splitlines():
            verify = ["ssh-keygen", "-Y", "verify", "-n", _NAMESPACE, "-I", name, *files]
            if not _run(space, verify, meaning(item, decided))[0]:
                return name
    return None


def _run(space: Workspace, words: list[str], stdin: bytes = b"") -> tuple[int, str, str]:
    try:
        done = space.launcher.attend(words, stdin)
    except FileNotFoundError:
        message = f"signed approvals need `{words[0]}`, which was not found"
        raise Paused("missing-program", message, hint="Install OpenSSH 8.2 or later.") from None
    return done.returncode, done.stdout.decode(errors="replace"), one_line(done.stderr.decode(errors="replace"), 300)
