"""The variables that what phasegate starts does not inherit."""

import os
from collections.abc import Collection

TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
# What is written to these files sets a step's outputs, or the environment of the steps after it.
_RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
WITHHELD = (*TOKENS, *_RUNNER_TOKENS, *_RUNNER_FILES)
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


def inherited(without: Collection[str] = ()) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in WITHHELD and name not in without}


def github_token() -> str:
    """Empty if there is none."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in TOKENS)), "")


def git_credentials() -> dict[str, str]:
    """Variables for one fetch or push of ours. Git sends the header to the runner's own host, and to no other.

    A hook would inherit them, so none may run.
    """
    import base64

    server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if not server or not github_token():
        return {}
    basic = base64.b64encode(f"x-access-token:{github_token()}".encode()).decode()
    header = f"http.{server}/.extraheader"
    # The empty value clears any header that came before.
    settings = [(header, ""), (header, f"Authorization: Basic {basic}")]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
