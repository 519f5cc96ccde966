import pytest

from orchestrator.errors import InputError
from orchestrator.settings import Settings, read_settings


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "checks:\nlimits:\n"])
def test_an_empty_file_means_the_defaults(text):
    assert read_settings(text.encode()) == Settings()


@pytest.mark.parametrize("text", ["checks: true", "checks: [true]", "checks:\xa0true", "\ufeffchecks:\r\n- 'true'\r\n"])
def test_a_check_is_text_however_it_is_spelled(text):
    assert read_settings(text.encode()).checks == ("true",)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("limits:\n  jobs: four", ":2: 'limits.jobs' cannot be 'four'"),
        ("limits:\n  jobs: 0", ":2: 'limits.jobs' cannot be '0'"),
        ("checks:\n  - echo a: b", ":2: 'checks' must be a single value"),
        ("folders:\n  work: ../out", ":2: 'folders.work' must be a folder inside"),
        ("commits:\n  task: '{title}'", ":2: 'commits.task' has the unknown field {title}"),
        ("agents:\n  main:", ":2: the agent 'main' has no command"),
        ("agents: {main: x}\nagent: mian", ":2: there is no agent 'mian'"),
        ("tiers:\n  6: [auth/]", ":2: there is no risk tier '6'"),
        ("- a list", ":1: the file must hold `key: value` lines"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(text, said):
    with pytest.raises(InputError) as error:
        read_settings(text.encode())
    assert f"phasegate.yaml{said}" in error.value.message
