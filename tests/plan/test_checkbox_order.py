import pytest

from orchestrator.plan.graph import remaining_path, waves


def after(plan):
    return {task.id: " ".join(task.after) for task in plan.tasks}


@pytest.mark.parametrize(
    ("words", "stated", "waits"),
    [
        ("", "", "T3"),
        ("(depends on T1-T2)", "T1 T2", "T1 T2"),
        ("[depends on T1..T3]", "T1 T2 T3", "T1 T2 T3"),
        ("(after T1, same file)", "T1", "T1"),
        ("— depends\n  on T1 and `T2`.", "T1 T2", "T1 T2"),
        ("— depends on nothing.", "", ""),
        ("_Test: T1, T9_ · _Depends: T2_", "T2", "T2"),
        ("(T1 完了後)", "T1", "T1"),
        ("depends on 2 servers, and on all hosts being up", "", "T3"),
        ("depends on all hosts being up", "", "T3"),
        ("no longer depends on T1, and runs after lunch", "", "T3"),
        ("\n  - _Depends on:_ 1–2 — _Requirements:_ R3", "T1 T2", "T1 T2"),
        ("\n  - **Depends on**: (none — can start in parallel with T1)", "", ""),
        ("\n  - **Depends on**: T2 (see T1), all prior tasks", "T2 T1 T3", "T2 T1 T3"),
        ("\n  - **Dependencies**: the models (T1, T2)", "T1 T2", "T1 T2"),
        ("\n  - **After**: T1,\n    T2 (lanes join). Not T3.", "T1 T2", "T1 T2"),
        ("\n  - Depends on: Phase 1", "T1 T2", "T1 T2"),
        ("\n  - Depends on: Phase 2", "T3", "T3"),
        ("\n  - Depends on: FR-001", "", "T3"),
        ("\n  - Depends on: T4", "", "T3"),
    ],
)
def test_what_a_task_waits_for(read, words, stated, waits):
    plan = read(f"## Phase 1\n- [ ] T1 A\n- [ ] T2 B\n## Phase 2\n- [ ] T3 C\n- [ ] T4 D {words}\n- [ ] T5 E")
    assert (" ".join(plan.tasks[3].stated), after(plan)["T4"]) == (stated, waits)


def test_parallel_tasks_run_together_only_inside_their_list(read):
    plan = read("""
        ## Phase 1
        - [ ] T1 A
        - [ ] T2 [P] B
        - [ ] T3 [P] C
        ### Then
        - [ ] T4 [P] D
        - [ ] T5 (P) E
        - [ ] T6 [P1] F
        - [ ] T7 G (depends on T1)
        ## Phase 2
        - [ ] T8 Explain `[P]`
        """)
    assert list(after(plan).values()) == ["", "T1", "T1", "T2 T3", "T2 T3", "T4 T5", "T1", "T6 T7"]


def test_parallel_children_stay_inside_their_parent(read):
    plan = read("- [ ] 1. A\n- [ ] 1.1 (P) a\n- [ ] 1.2 (P) b\n- [ ] 2. B\n- [ ] 2.1 (P) c")
    assert after(plan) == {"1.1": "", "1.2": "", "2.1": "1.1 1.2"}


def test_children_take_their_parents_prerequisites(read):
    plan = read("- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C\n  - _Depends: 1_\n  - [ ] 3.1 a\n  - [ ] 3.2 b")
    assert after(plan) == {"1": "", "2": "1", "3.1": "1", "3.2": "1 3.1"}


def test_a_stated_edge_to_a_later_task_wins(read):
    assert after(read("- [ ] T1 A (depends on T3)\n- [ ] T2 B\n- [ ] T3 C")) == {"T1": "T3", "T2": "T1", "T3": ""}


def charted(chart):
    return "".join(f"- [ ] {n}. A\n" for n in range(1, 6)) + f"\n```mermaid\nflowchart LR\n{chart}\n```"


def test_a_chart_gives_edges_and_a_task_that_it_lacks_keeps_its_place(read):
    plan = read(charted('T1[a --> b] & x["2. b (c)"] -->|ok| T3 -- then --> T4:::done\n%% T5 --> T1'))
    assert after(plan) == {"1": "", "2": "", "3": "1 2", "4": "3", "5": "4"}
    assert plan.tasks[2].why() == dict.fromkeys("12", "drawn in the Mermaid chart")


def test_a_chart_with_other_nodes_only_adds_to_the_order(read):
    assert after(read(charted("T1 --> T4\nSetup --> Core")))["4"] == "1 3"


@pytest.mark.parametrize("shape", ['[["1.1", "3"], ["1.2"]]', '[{"id": 0, "tasks": [1.1, 3]}, {"tasks": ["1.2"]}]'])
def test_waves_order_the_tasks_and_a_checkpoint_follows_all_above_it(read, shape):
    plan = read(f'- [ ] 1.1 A\n- [ ] 1.2 B\n- [ ] 2. Checkpoint\n- [ ] 3. C\n\n```json\n{{"waves": {shape}}}\n```')
    assert after(plan) == {"1.1": "", "1.2": "1.1 3", "2": "1.2", "3": ""}
    assert not any(task.stated for task in plan.tasks)


def test_wide_phases_need_few_edges_and_keep_their_order(read):
    plan = read("".join(f"## Phase {n}\n" * (n % 500 == 0) + f"- [ ] T{n} [P] A\n" for n in range(1000)))
    assert sum(len(task.after) for task in plan.tasks) < 1000
    assert [len(wave) for wave in waves(plan.tasks)] == [500, 1, 499]


def test_a_long_chain_needs_no_stack(read):
    plan = read("- [ ] T1 A (depends on T10000)\n" + "".join(f"- [ ] T{n} A\n" for n in range(2, 10_001)))
    assert len(waves(plan.tasks)) == 10_000


def test_the_longest_path_goes_through_the_deepest_of_a_parallel_run(read):
    plan = read("- [ ] T1 A\n- [ ] T2 [P] B\n- [ ] T3 [P] C\n- [ ] T4 D (depends on T2)")
    assert remaining_path(plan.tasks) == {"T1": 3, "T2": 2, "T3": 1, "T4": 1}
