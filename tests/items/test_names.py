"""Refs and folder names, as values."""

import pytest

from orchestrator.errors import InputError
from orchestrator.plan.ids import natural, number_of, numbers_awaited, read_ref
from orchestrator.plan.reader import read_plan
from tests.sandbox import plan_text

PUBLIC = ("github:github.com/acme/app#12", "https://github.com/acme/app/issues/12")


@pytest.mark.parametrize(
    ("text", "ref"),
    [
        ("github:acme/app#12", PUBLIC),
        ("github:GitHub.com/acme/app#12", PUBLIC),
        ("https://github.com/acme/app/pull/12/", PUBLIC),
        (
            "github:git.test:8443/acme/a.js#1",
            ("github:git.test:8443/acme/a.js#1", "https://git.test:8443/acme/a.js/issues/1"),
        ),
        ("https://tracker.test/browse/AB-1?x=1", ("https://tracker.test/browse/AB-1?x=1",) * 2),
        ("linear://acme/AB-1", ("linear://acme/AB-1", None)),
    ],
)
def test_a_ref_has_an_identity_and_a_link_only_where_one_is_known(text, ref):
    assert read_ref(text) == ref


def test_the_host_is_part_of_a_refs_identity():
    assert read_ref("github:git.test/acme/app#12").name != read_ref("github:acme/app#12").name


@pytest.mark.parametrize(
    "text",
    [
        "#12",
        "acme/app#12",
        "github:app#12",
        "github:acme/app",
        "github:acme/app#0",
        "github:acme/..#1",
        "https://",
        "https://a.test/x) [y",
        "https://me:secret@a.test/1",
    ],
)
def test_a_malformed_ref_is_refused(text):
    with pytest.raises(InputError, match=r"plan\.md:2: .*malformed"):
        read_plan(plan_text(front=f"ref: '{text}'").encode(), "plan.md")


@pytest.mark.parametrize(
    ("folder", "number", "awaited"),
    [
        ("17+13,16_client", 17, [13, 16]),
        ("02+01_b", 2, [1]),
        ("3+1, 2", 3, [1, 2]),
        ("13_x", 13, []),
        ("2fa", None, []),
        ("c++_port", None, []),
    ],
)
def test_a_folder_name_gives_a_number_and_those_it_waits_for(folder, number, awaited):
    assert (number_of(folder), numbers_awaited(folder)) == (number, awaited)


@pytest.mark.parametrize("folder", ["17+_x", "17+13,_x", "17+13+16_x", "17+13-16_x"])
def test_a_garbled_folder_name_is_not_taken_to_wait_for_less(folder):
    with pytest.raises(InputError, match="does not say what it waits for"):
        numbers_awaited(folder)


def test_numbers_sort_by_value():
    assert sorted(["10_a", "b", "9+1_a"], key=natural) == ["9+1_a", "10_a", "b"]
