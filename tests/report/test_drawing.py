"""The graph, the timeline and the diff, on values."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.plan.model import Task
from orchestrator.render.diff import read_diff
from orchestrator.render.layout import WIDTH, lay_out
from orchestrator.render.templates import anchor
from orchestrator.render.timeline import Period, timeline


def tasks_of(prerequisites):
    return [Task(str(n), f"Part {n}", after=tuple(map(str, after))) for n, after in enumerate(prerequisites)]


def assert_readable(layout):
    width, height = layout.size.width, layout.size.height
    assert layout.width <= WIDTH
    assert all(0 < box.x < layout.width - width and 0 < box.y < layout.height - height for box in layout.boxes)
    assert all(abs(a.x - b.x) > width or abs(a.y - b.y) > height for a, b in combinations(layout.boxes, 2))
    steps = {step for box in layout.boxes for line in box.incoming for step in pairwise(line.points)}
    for step in steps:
        (left, right), (top, bottom) = map(sorted, zip(*step, strict=True))
        assert not any(left < b.x + width and b.x < right and top < b.y + height and b.y < bottom for b in layout.boxes)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sets(st.integers(1, 9), max_size=3), min_size=1, max_size=60))
def test_no_task_hides_another_or_an_edge(distances):
    assert_readable(lay_out(tasks_of([[n - d for d in back if d <= n] for n, back in enumerate(distances)])))


@pytest.mark.parametrize(
    "prerequisites",
    [[[], *([n] for n in range(199))], [[]] * 200, [[], *[[0]] * 198, range(199)]],
    ids=["deep", "wide", "fan"],
)
def test_two_hundred_tasks_fit_on_one_screen(prerequisites):
    layout = lay_out(tasks_of(prerequisites))
    assert_readable(layout)
    assert layout.height < 720


def test_an_edge_that_a_longer_route_implies_is_left_out():
    boxes = lay_out(tasks_of([[], [0], [0, 1]])).boxes
    assert [[line.source for line in box.incoming] for box in boxes] == [[], ["0"], ["1"]]


def test_different_ids_get_different_anchors():
    assert len({anchor(id) for id in ("1.1", "1-1", "11", "1_2e_1", "é")}) == 5


def test_calls_share_a_lane_unless_they_overlap():
    drawn = timeline([], [Period(0, 50, "a"), Period(25, 75, "b"), Period(50, 100, "c")], [0])
    lanes = [[(bar.span.label, bar.left, bar.width) for bar in lane] for lane in drawn.lanes]
    assert lanes == [[("a", 0, 50), ("c", 50, 50)], [("b", 25, 50)]]


def test_a_night_of_waiting_does_not_hide_the_work():
    drawn = timeline([], [Period(0, 600, "a")], [0, 600 + 8 * 3600])
    assert drawn.lanes[0][0].width > 90
    assert [pause.span.label for pause in drawn.pauses] == ["8 h 0 min"]
    assert (drawn.ticks[0], drawn.ticks[100]) == ("00:00", "08:10")


def test_an_item_with_one_record_has_a_timeline():
    assert timeline([Period(5, 5, "implementation")], [], [5]).phases[0].width > 0


def test_a_cut_diff_still_counts_every_line():
    patch = "diff --git a/a b/c b/a b/c\nnew file mode 100644\n--- /dev/null\n+++ b/a b/c\n@@ -0,0 +1,9 @@\n"
    diff = read_diff(patch + "+++ diff --git a/x b/x\n" * 9, most_lines=4)
    [file] = diff.files
    assert (file.path, file.notes, file.added, len(file.lines), diff.is_cut) == ("a b/c", ["new file"], 9, 4, True)
