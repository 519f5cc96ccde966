"""Each client's events, read as values."""

import json
import time
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.agents.client import LONGEST_LINE, TOO_LONG, Lines
from orchestrator.agents.clients import CLIENTS
from orchestrator.journal.evidence import Usage
from orchestrator.process.launcher import Finished
from tests.sandbox import WORKS

ALARMING = "unexpected status 401. Not logged in. You've hit your usage limit: 429 rate_limit"


def claude_says(text, **more):
    return {"type": "assistant", "message": {"id": "m", "content": [{"type": "text", "text": text}]}, **more}


def codex_says(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text, "delta": True}


def opencode_says(text):
    return {"type": "text", "part": {"text": text}}


SAYS = {"claude": claude_says, "codex": codex_says, "gemini": gemini_says, "opencode": opencode_says}


def read(client, *events, stderr=""):
    reader = CLIENTS[client].reader(lambda text: None)
    for event in events:
        reader.output(event if isinstance(event, str) else json.dumps(event))
    reader.complaint(stderr)
    return reader


def trouble(reader, exit_code=1, expired=""):
    found = reader.trouble(Finished(exit_code, 1, expired))
    return found and (found.kind, found.retry_after)


def claude_retry(status, attempt=1):
    return {
        "type": "system",
        "subtype": "api_retry",
        "error_status": status,
        "attempt": attempt,
        "retry_delay_ms": 8000,
    }


def codex_failed(message):
    return {"type": "turn.failed", "error": {"message": message}}


def opencode_error(name, **data):
    return {"type": "error", "error": {"name": name, "data": {"message": "No.", **data}}}


@pytest.mark.parametrize("client", SAYS)
def test_the_models_words_are_never_trouble(client):
    reader = read(client, ALARMING, SAYS[client](ALARMING))
    assert (reader.words, reader.activity, trouble(reader), reader.usage) == (ALARMING, ALARMING, None, Usage())


@pytest.mark.parametrize(
    ("client", "event", "expected"),
    [
        ("claude", claude_says("Not logged in", error="authentication_failed"), ("key", None)),
        ("claude", {"type": "result", "is_error": True, "result": "No", "api_error_status": 529}, ("rate-limit", None)),
        ("claude", {"type": "result", "is_error": True, "result": "No", "api_error_status": 400}, None),
        ("claude", {"type": "result", "permission_denials": [{"tool_name": "Edit"}]}, ("permission", None)),
        ("claude", {"type": "result", "permission_denials": [{"tool_name": "WebFetch"}]}, None),
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 No)"}, ("key", None)),
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (stream closed)"}, None),
        ("codex", codex_failed("You’ve hit your usage limit."), ("rate-limit", None)),
        ("codex", codex_failed("unexpected status 400: rate limit exceeded is not a tool"), None),
        ("opencode", opencode_error("ProviderAuthError"), ("key", None)),
        ("opencode", opencode_error("E", statusCode=429, responseHeaders={"retry-after": "7"}), ("rate-limit", 7)),
    ],
)
def test_trouble_comes_from_the_clients_own_signals(client, event, expected):
    assert trouble(read(client, event)) == expected


@pytest.mark.parametrize(("code", "kind"), [(41, "key"), (145, "key"), (144, "key"), (173, "rate-limit")])
def test_gemini_gives_the_status_as_its_exit_code(code, kind):
    failure = {"type": "result", "status": "error", "error": {"message": "API key not valid."}}
    assert trouble(read("gemini", failure), code) == (kind, None)


def test_claude_gets_one_retry_only_for_a_token_that_it_can_renew():
    key, login = ({"type": "system", "subtype": "init", "apiKeySource": s} for s in ("ANTHROPIC_API_KEY", "none"))
    assert read("claude", key, claude_retry(401)).is_hopeless
    assert not read("claude", login, claude_retry(401)).is_hopeless
    assert read("claude", login, claude_retry(401), claude_retry(401, attempt=2)).is_hopeless


def test_claudes_subscription_limit_lasts_until_its_reset():
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": time.time() + 7200}}
    reader = read("claude", limit, claude_says("Limit reached", error="rate_limit"))
    assert trouble(reader) == ("rate-limit", pytest.approx(7200, abs=600))


def test_a_timeout_inside_the_clients_own_wait_is_a_rate_limit_unless_it_got_through():
    assert trouble(read("claude", claude_retry(429)), expired="after 5 s") == ("rate-limit", 8)
    assert trouble(read("claude", claude_retry(429), claude_says("On.")), expired="after 5 s") is None
    log = 'timestamp=2026-01-01T00:00:00Z level=ERROR run=a1 message="stream error" providerID=p'
    assert trouble(read("opencode", stderr=log), expired="after 5 s") == ("rate-limit", None)


def test_one_write_that_got_through_is_not_every_write_denied():
    use = {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Edit", "id": "t", "input": {}}]}}
    done = {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]}}
    assert trouble(read("claude", use, done, {"type": "result", "permission_denials": [{"tool_name": "Edit"}]})) is None


def test_geminis_last_message_is_joined_from_its_parts():
    tool = {"type": "tool_use", "tool_name": "glob", "tool_id": "t", "parameters": {"pattern": "*.py"}}
    assert read("gemini", gemini_says("Looking."), tool).activity == "glob *.py"
    assert read("gemini", gemini_says("Looking."), tool, gemini_says("Do"), gemini_says("ne.")).words == "Done."


def test_usage_counts_cached_and_thinking_tokens_once():
    models = {"a": {"inputTokens": 1, "cacheReadInputTokens": 9, "outputTokens": 2}, "b": {"outputTokens": 3}}
    assert read("claude", {"type": "result", "modelUsage": models, "total_cost_usd": 0.5}).usage == Usage(10, 5, 0.5)
    counts = {"input_tokens": 10, "cached_input_tokens": 9, "output_tokens": 5, "reasoning_output_tokens": 3}
    assert read("codex", {"type": "turn.completed", "usage": counts}).usage == Usage(10, 5)
    counts = {"input_tokens": 10, "cached": 9, "output_tokens": 2, "total_tokens": 15}
    assert read("gemini", {"type": "result", "stats": counts}).usage == Usage(10, 5)
    counts = {"input": 1, "cache": {"read": 9}, "output": 2, "reasoning": 3}
    free, priced = ({"type": "step_finish", "part": {"tokens": counts, "cost": cost}} for cost in (0, 0.25))
    assert (read("opencode", free).usage, read("opencode", priced, priced).usage) == (Usage(10, 5), Usage(20, 10, 0.5))


def test_claude_that_is_cut_short_still_has_its_tokens_counted():
    block = {"type": "assistant", "message": {"id": "m", "content": [], "usage": {"input_tokens": 10}}}
    assert read("claude", block, block).usage == Usage(10, 0)


TYPES = ["assistant", "user", "system", "result", "item.started", "item.completed", "turn.completed", "turn.failed"]
TYPES += ["error", "message", "tool_use", "tool_result", "step_finish", "text"]
FIELDS = ["message", "content", "error", "item", "part", "usage", "stats", "permission_denials", "modelUsage", "text"]
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(TYPES), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=6))
def test_an_event_of_an_unknown_shape_spoils_nothing(kind, fields):
    for client, says in SAYS.items():
        assert read(client, {"type": kind, **fields}, "[" * 5000, says("Done.")).words.endswith("Done.")


def test_a_line_is_given_once_it_is_whole(tmp_path):
    file, lines = tmp_path / "out", Lines(tmp_path / "out")
    assert list(lines.more(60)) == []
    file.write_bytes(b"one\r\ntw")
    assert list(lines.more(60)) == ["one"]
    file.write_bytes(b"one\r\ntwo \xff\nlast")
    assert list(lines.more()) == ["two \ufffd", "last"]


def test_a_huge_line_is_passed_over_without_being_held(tmp_path):
    with (tmp_path / "out").open("wb") as file:
        file.seek(20 * LONGEST_LINE)
        file.write(b"\nnext\n")
    tracemalloc.start()
    lines = list(Lines(tmp_path / "out").more())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines == [TOO_LONG, "next"]
    assert peak < 5 * LONGEST_LINE


@pytest.mark.parametrize(
    ("client", "event", "kind"),
    [
        ("codex", {"type": "turn.failed", "error": {"message": "Selected model is at capacity."}}, "outage"),
        ("codex", {"type": "turn.failed", "error": {"message": "stream disconnected before completion"}}, "outage"),
        ("codex", {"type": "turn.failed", "error": {"message": "unexpected status 503 Unavailable"}}, "outage"),
        ("codex", {"type": "turn.failed", "error": {"message": "Your workspace is out of credits."}}, "credit"),
        ("codex", {"type": "turn.failed", "error": {"message": "You hit your spend cap"}}, "credit"),
        ("codex", {"type": "turn.failed", "error": {"message": "the context window is full"}}, None),
        ("claude", {"type": "result", "is_error": True, "result": "API Error", "api_error_status": 500}, "outage"),
        ("claude", {"type": "result", "is_error": True, "result": "Unable to connect to API"}, "outage"),
        ("claude", {"type": "result", "is_error": False, "result": "The pool is at capacity."}, None),
        ("opencode", {"type": "error", "error": {"name": "APIError", "data": {"statusCode": 402}}}, "credit"),
    ],
)
def test_an_outage_or_a_spent_credit_is_the_services_trouble(client, event, kind):
    reader = CLIENTS[client].reader(lambda text: None)
    reader.event(event)

    assert getattr(reader.trouble(Finished(1, 0)), "kind", None) == kind


def test_with_no_credit_the_fallback_takes_over_or_the_run_pauses(project):
    event = json.dumps({"type": "turn.failed", "error": {"message": "You hit your spend cap"}})
    (program := project.scratch / "spent").write_text(f"#!/bin/sh\necho '{event}'; exit 1\n")
    program.chmod(0o755)
    settings = f"agent: codex\nagents:\n  codex: {{command: {program}}}\n  spare: {WORKS!r}\n"
    project.commit({"phasegate.yaml": settings})
    project.plan(front="workflow: quick")

    assert project.phasegate("run", "plan.md", "--json", expect=4).json["error"]["code"] == "no-credit"
    project.commit({"phasegate.yaml": f"{settings}fallback: [spare]\n"})
    assert "so spare takes over" in project.phasegate("run").out
    assert project.status()["tasks"][0]["attempts"] == 1
