from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orchestrator.plan.reader import read_plan
from orchestrator.plan.ticks import digest, tick

# Each @ is an open box of the task; every other box must be left as it is.
PIECES = [
    "- [@] é 任务",
    "* [@] has [ ] inside",
    "1. [@] one\n   - [@] nested",
    "-\u00a0[@] \u2028odd spaces",
    "\x1b[1m- [@] coloured",
    "- [X] done",
    "> - [ ] quoted",
    "```\n- [ ] fenced\n```",
    "<!--\n- [ ] hidden\n-->",
    "- [ ](link)",
    "",
]


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(
    bodies=st.lists(st.lists(st.sampled_from(PIECES), max_size=6), min_size=1, max_size=4),
    mark=st.sampled_from(" ~-"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_ticking_changes_only_that_tasks_boxes(bodies, mark, newline, bom):
    def written(ticked):
        tasks = (
            "\n".join([f"## Task {n}: Ü", *body]).replace("@", "x" if n < ticked else mark)
            for n, body in enumerate(bodies)
        )
        return (bom + "\n".join(tasks).replace("\n", newline)).encode()

    data = written(0)
    for ticked, task in enumerate(read_plan(data, "plan.md").tasks, 1):
        data = tick(data, task)
        assert data == written(ticked)
    assert digest(data) == digest(written(0))


def test_the_digest_follows_the_words_alone():
    plan = b"## Task 1: A\n- [ ] a\n```\n- [ ] b\n```\n"
    assert digest(plan) == digest(b"\xef\xbb\xbf" + plan.replace(b"\n", b"  \r\n")) == digest(plan.strip())
    assert digest(plan) != digest(plan.replace(b"] a", b"] c"))
    assert digest(plan) != digest(plan.replace(b"[ ] b", b"[x] b"))
