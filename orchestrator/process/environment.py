"""The variables of what phasegate starts: those that are withheld, and those that point into its worktree."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
# What is written to these files sets a step's outputs, or the environment of the steps after it.
_RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
_WITHHELD = (*TOKENS, *_RUNNER_TOKENS, *_RUNNER_FILES)
"""From every process."""

AGENT_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENAI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
)
"""From all but agents. Checks, set-up and hooks run code that an agent wrote."""

SLOT_PREFIX = "slot-"
LAYER = ".phasegate-venv"
"""In a worktree, what stands in for the `outside_venv`."""
VENV_MARKER = "pyvenv.cfg"
_NAME_A_VENV = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON", "PIP_PYTHON")
_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_STARTUP = Path(__file__).with_name("startup")


def inherited(without: Collection[str] = ()) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _WITHHELD and name not in without}


def withheld() -> list[str]:
    """Those of our own variables that `inherited` leaves out."""
    return [name for name in _WITHHELD if name in os.environ]


def github_token() -> str:
    """Empty if there is none."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in TOKENS)), "")


def outside_venv(checkout: Path) -> Path | None:
    """The virtual environment that is activated, or else the one that `python` is from, unless the checkout has it."""
    from shutil import which

    programs = filter(None, map(which, ("python", "python3")))
    for venv in [Path(os.environ.get("VIRTUAL_ENV", "")), *(Path(program).parent.parent for program in programs)]:
        if venv.is_absolute() and (venv / VENV_MARKER).is_file():
            return None if venv.is_relative_to(checkout) else venv
    return None


def worktree_variables(checkout: Path, folder: Path) -> dict[str, str]:
    """Whatever points into the checkout, such as an activated `.venv`, points at the worktree's own instead.

    So does what points into a virtual environment outside it.
    """
    variables = {
        "PHASEGATE_SLOT": folder.name.removeprefix(SLOT_PREFIX),
        "PHASEGATE_CHECKOUT": str(checkout),
        "PHASEGATE_WORKTREE": str(folder),
        # An editable install would have Python import the checkout's code. This holds for any interpreter.
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])),
    }
    # cargo judges by modification times, so in a folder that trees share it takes one's build for another's.
    if any(
        not (folder / place).resolve().is_relative_to(folder) or "{cargo-cache" in place
        for place in _cargo_folders(folder)
    ):
        variables |= dict.fromkeys(_CARGO_FOLDERS, str(own_target(folder)))
    moves = {checkout: folder}
    if outside := outside_venv(checkout):
        moves[outside] = folder / LAYER
    path = [_moved(entry, moves) for entry in os.get_exec_path()]
    variables |= {name: _moved(os.environ[name], moves) for name in _NAME_A_VENV if name in os.environ}
    active = Path(variables.get("VIRTUAL_ENV", ""))
    for venv in (active, folder / ".venv", folder / "venv"):
        if venv.is_relative_to(folder) and venv.name != LAYER and (venv / VENV_MARKER).is_file():
            return variables | {"VIRTUAL_ENV": str(venv), "PATH": os.pathsep.join([str(venv / "bin"), *path])}
    return variables | {"PATH": os.pathsep.join(path)}


def builds_folder(folder: Path) -> Path:
    """Beside a worktree, what is kept of its builds."""
    return folder.with_suffix(".builds")


def own_target(folder: Path) -> Path:
    """What a worktree has in place of a target folder that is shared."""
    return builds_folder(folder) / "target"


def _cargo_folders(folder: Path) -> Iterator[str]:
    """Wherever the environment or a configuration file has cargo build."""
    yield from filter(None, map(os.environ.get, _CARGO_FOLDERS))
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for place in filter(os.path.isdir, (home, *(each / ".cargo" for each in (folder, *folder.parents)))):
        for name in ("config.toml", "config"):
            with suppress(OSError, ValueError, AttributeError):
                text = (place / name).read_text()
                import tomllib

                build = tomllib.loads(text).get("build", {})
                named = (str(build[key]) for key in ("target-dir", "build-dir") if key in build)
                yield from (str(place.parent / path) for path in named)


def _moved(entry: str, moves: dict[Path, Path]) -> str:
    for old, new in moves.items():
        if (
            old.name in entry
            and Path(entry).is_relative_to(old)
            and (own := new / Path(entry).relative_to(old)).exists()
        ):
            return str(own)
    return entry
