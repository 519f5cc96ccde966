from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orchestrator.plan.reader import read_plan
from orchestrator.plan.ticks import digest, tick, untick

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


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(
    parents=st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3), min_size=1, max_size=3),
    indent=st.sampled_from(["", "  "]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    random=st.randoms(use_true_random=False),
)
def test_ticking_a_list_item_changes_only_its_boxes_and_a_finished_parents(parents, indent, newline, random):
    def written(ticked):
        lines = ["\ufeff# Ü"]
        for n, children in enumerate(parents, 1):
            marks = ["x" if f"{n}.{m}" in ticked else " " for m in range(1, len(children) + 1)]
            lines.append(f"- [{min(marks)}] {n}. 親")
            for m, (mark, piece) in enumerate(zip(marks, children, strict=True), 1):
                lines.append(f"{indent}- [{mark}] {n}.{m} é [ ]")
                lines += (f"{indent}  {line}".replace("@", mark) for line in piece.split("\n"))
        return newline.join(lines).encode()

    data, ticked = written(()), set()
    tasks = list(read_plan(data, "plan.md").tasks)
    random.shuffle(tasks)
    for task in tasks:
        data = tick(data, task)
        ticked.add(task.id)
        assert data == written(ticked)
    assert b"[ ] 1." not in data
    assert digest(data) == digest(written(()))


def test_unticking_a_child_opens_its_parent():
    data = b"- [x] 1. A\n- [x] 1.1 a\n- [x] 1.2 b\n"
    assert untick(data, read_plan(data, "plan.md").tasks[0]) == b"- [ ] 1. A\n- [ ] 1.1 a\n- [x] 1.2 b\n"


def test_the_digest_follows_the_words_alone():
    plan = b"## Task 1: A\n- [ ] a\n```\n- [ ] b\n```\n"
    assert digest(plan) == digest(b"\xef\xbb\xbf" + plan.replace(b"\n", b"  \r\n")) == digest(plan.strip())
    assert digest(plan) != digest(plan.replace(b"] a", b"] c"))
    assert digest(plan) != digest(plan.replace(b"[ ] b", b"[x] b"))
