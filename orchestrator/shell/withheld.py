"""What phasegate takes out of its environment as it starts, so that no agent, check, set-up or hook inherits it."""

import os

TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
# What is written to these files sets a step's outputs, or the environment of the steps after it.
_RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")

_kept: dict[str, str] = {}


def withhold() -> None:
    _kept.update(
        {name: os.environ.pop(name) for name in (*TOKENS, *_RUNNER_TOKENS, *_RUNNER_FILES) if name in os.environ}
    )


def withheld(name: str) -> str:
    return _kept.get(name, "").strip()


def all_withheld() -> dict[str, str]:
    return dict(_kept)


def github_token() -> str:
    """Empty if there is none."""
    return next(filter(None, map(withheld, TOKENS)), "")


def adopt_token(token: str) -> None:
    """One that was found elsewhere, for want of any that was given."""
    _kept[TOKENS[0]] = github_token() or token


def git_credentials() -> dict[str, str]:
    """Variables for one fetch or push of ours. Git sends the header to the runner's own host, and to no other."""
    import base64

    server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if not server or not github_token():
        return {}
    basic = base64.b64encode(f"x-access-token:{github_token()}".encode()).decode()
    header = f"http.{server}/.extraheader"
    # The empty value clears any header that came before. A hook would inherit these variables, so none runs.
    settings = [(header, ""), (header, f"Authorization: Basic {basic}"), ("core.hooksPath", os.devnull)]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
