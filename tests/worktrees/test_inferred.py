"""pnpm here is a stand-in. As with the real one, a frozen install refuses a stale lock file."""

import json
import os

import pytest

from orchestrator.runners.installers import is_declared, missing_packages, needs_of
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

PNPM = """\
echo "$*" >> "$CALLS"
[ ! -e "$OFFLINE" ] || { echo 'ERR_PNPM_META_FETCH_FAIL getaddrinfo ENOTFOUND'; exit 1; }
grep -q no-such-package package.json && { echo ERR_PNPM_FETCH_404; exit 1; }
case "$*" in
*--lockfile-only*) cp package.json pnpm-lock.yaml;;
*) cmp -s package.json pnpm-lock.yaml || { echo ERR_PNPM_OUTDATED_LOCKFILE; exit 1; }
   mkdir -p node_modules; cp pnpm-lock.yaml node_modules/list;;
esac
"""


def manifest(*names, **more):
    return json.dumps({"dependencies": dict.fromkeys(names, "1"), **more})


def needs(name):
    return f"grep -qs {name} node_modules/list || {{ echo Cannot find module \\'{name}\\'; exit 1; }}"


def adds(name):
    return f"echo '{manifest('base', name)}' > package.json"


@pytest.fixture
def node(project, monkeypatch):
    (project.scratch / "pnpm").write_text(f"#!/bin/sh\n{PNPM}")
    (project.scratch / "pnpm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.scratch}:{os.environ['PATH']}")
    monkeypatch.setenv("CALLS", str(project.scratch / "installs"))
    monkeypatch.setenv("OFFLINE", str(project.scratch / "offline"))
    project.commit({"package.json": manifest("base"), "pnpm-lock.yaml": manifest("base")})
    project.write({"node_modules/list": "base"})
    return project


def test_nothing_is_installed_while_the_checkouts_copy_will_do(node):
    node.plan(task(1, check=needs("base")))
    node.run(f"echo '{manifest('base', version='2')}' > package.json")

    assert not (node.scratch / "installs").exists()


def test_a_dependency_that_a_task_adds_is_locked_and_installed_in_the_worktree_alone(node):
    node.plan(task(1, check=needs("added")), task(2, check=needs("added")))
    assert "if a task changes the dependencies" in node.run(WORKS, "--dry-run").out

    said = node.run(f"{WORKS}; {adds('added')}").out

    assert "package.json has changed, so worktrees get their dependencies from `pnpm install" in said
    assert (node.calls(), node.read("node_modules/list")) == (["1.1", "2.1"], "base")
    assert "pnpm-lock.yaml" in node.changed_by(node.commit_of(1))
    for command in ("verify", "merge"):
        node.phasegate(command)


def test_a_checkout_with_nothing_installed_needs_no_setup(node):
    node.git("clean", "-qfdx")
    node.plan(task(1, check=needs("base")))
    assert "since your checkout has none installed" in node.run(WORKS, "--dry-run").out
    assert "what `pnpm install" in node.phasegate("doctor").out

    node.run()

    assert (node.calls(), (node.root / "node_modules").exists()) == (["1.1"], False)


def test_with_no_network_it_pauses_and_then_lands_the_same_work(node):
    node.plan(task(1, check=needs("added")))
    (node.scratch / "offline").touch()
    said = node.run(f"{adds('added')}; cp package.json pnpm-lock.yaml", expect=4).err
    assert "needs added" in said
    assert "ENOTFOUND" in said

    (node.scratch / "offline").unlink()
    node.phasegate("run")
    assert node.calls() == ["1.1"]


def test_a_dependency_that_does_not_exist_goes_back_to_the_agent(node):
    node.plan(task(1, check=needs("added")))
    node.run(f"if [ $PHASEGATE_ATTEMPT = 1 ]; then {adds('no-such-package')}; else {adds('added')}; fi")

    assert "ERR_PNPM_FETCH_404" in node.brief("1.2")


def test_an_install_that_no_check_needs_may_fail(node):
    node.git("clean", "-qfdx")
    (node.scratch / "offline").touch()
    node.plan(task(1), task(2))

    assert "so the checks run without that" in node.run().out
    assert (node.scratch / "installs").read_text().count("\n") == 1


def test_a_stale_copy_is_named_before_any_agent_is_called(node):
    node.write({"node_modules/list": ""})
    node.plan(head=f"## Validation Commands\n\n- `{needs('base')}`")

    assert "needs base, which the project depends on" in node.run(expect=4).err
    assert node.calls() == []


@pytest.mark.parametrize(
    ("lock", "content", "command"),
    [
        ("package-lock.json", "{}", "npm install"),
        ("yarn.lock", "# yarn lockfile v1", "yarn install --frozen-lockfile"),
        ("yarn.lock", "\n__metadata:\n", "yarn install --immutable"),
        ("bun.lock", "{}", "bun install --frozen-lockfile"),
        ("uv.lock", "", "uv sync --frozen --inexact --link-mode=copy --extra test"),
        ("poetry.lock", "", "poetry install --no-interaction --extras test"),
        ("requirements.txt", "six", "python -m pip install -r requirements.txt"),
    ],
)
def test_each_lock_file_names_its_installer(project, lock, content, command):
    pyproject = '[project]\ndependencies = ["six"]\noptional-dependencies = {test = ["pytest"], gpu = ["torch"]}\n'
    project.commit({"package.json": manifest("base"), "pyproject.toml": pyproject, lock: content})
    project.plan()

    assert any(line.startswith(f"`{command}") for line in project.run(WORKS, "--dry-run", "--json").json["setup"])


@pytest.mark.parametrize(
    ("output", "path", "content", "expected"),
    [
        ("No module named 'yaml'", "requirements.txt", "PyYAML>=6", True),
        ("No module named 'dateutil'", "pyproject.toml", '[project]\ndependencies = ["python-dateutil"]', True),
        ("No module named 'app'", "pyproject.toml", '[project]\nname = "app"\ndependencies = ["apple"]', False),
        ("No module named 'six.more'", "requirements.txt", "six", False),
        ("sh: 1: vitest: not found", "package.json", '{"devDependencies": {"vitest": "3"}}', True),
        ("Cannot find module './base'", "package.json", manifest("base"), False),
    ],
)
def test_only_a_declared_dependency_is_the_machines_to_have(output, path, content, expected):
    declared = "\n".join(needs_of(path, content.encode()))

    assert any(is_declared(name, declared) for name in missing_packages(output)) == expected
