from textwrap import dedent

import pytest

from orchestrator.errors import InputError
from orchestrator.plan.reader import read_plan


@pytest.fixture
def read():
    return lambda text: read_plan(dedent(text).removeprefix("\n").encode(), "plan.md")


@pytest.fixture
def task(read):
    """The only task of a plan, from its body."""
    return lambda body: read("### Task 1: One\n" + dedent(body)).tasks[0]


@pytest.fixture
def refusal(read):
    def refuse(text):
        with pytest.raises(InputError) as caught:
            read(text)
        assert caught.value.code == "bad-plan"
        return caught.value

    return refuse
