"""cargo's builds stay warm in a worktree, and a stale one decides nothing."""

from pathlib import Path

import pytest

from orchestrator.repo.folders import pool_folder
from tests.evidence.suites import use_cargo
from tests.sandbox import task

pytestmark = pytest.mark.slow
COUNTS = """use std::io::Write;
fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    writeln!(std::fs::OpenOptions::new().append(true).create(true).open("LOG").unwrap(), "built").unwrap();
}
"""
ONCE = ("--attempts", "1", "--jobs", "1")


def program(code):
    return f"fn main() {{ std::process::exit({code}) }}"


@pytest.fixture
def crate(project, monkeypatch):
    """With a dependency outside the repository, which notes each time that it is built."""
    files = use_cargo(project, monkeypatch)
    ((dependency := project.scratch / "dep") / "src").mkdir(parents=True)
    (dependency / "Cargo.toml").write_text(files["Cargo.toml"].replace("app", "dep"))
    (dependency / "src/lib.rs").write_text("")
    (dependency / "build.rs").write_text(COUNTS.replace("LOG", str(project.scratch / "builds")))
    files["Cargo.toml"] += f'[dependencies]\ndep = {{ path = "{dependency}" }}\n'
    project.commit(files | {".gitignore": "target/\nCargo.lock\n", "src/main.rs": program(0)})
    return project


def checked_by(project, command):
    project.plan(task(1, f"Check: `{command}`", check=False), head="## Validation Commands\n- `cargo build`\n")


def builds(project):
    return (project.scratch / "builds").read_text().count("built")


def test_a_dependency_is_built_once_and_the_program_is_where_it_always_is(crate):
    checked_by(crate, "cargo build && ./target/debug/app")
    crate.run("echo '// tidy' >> src/main.rs; cargo build", *ONCE)
    assert builds(crate) == 1


@pytest.mark.parametrize("check", ["cargo run", "./target/debug/app"])
def test_what_an_agent_built_decides_no_check(crate, check):
    checked_by(crate, check)
    # To cargo, a build from the future is fresh whatever the source says.
    agent = f"cargo build; echo '{program(1)}' > src/main.rs; find target -exec touch -t 209901010000 {{}} +"
    crate.run(agent, *ONCE, expect=1)
    assert not crate.landed()


def test_a_dependency_whose_build_was_touched_is_built_again(crate):
    checked_by(crate, "cargo run")
    crate.run("echo '// tidy' >> src/main.rs; for f in target/debug/deps/libdep-*; do echo no > $f; done", *ONCE)


@pytest.mark.parametrize("is_variable", [True, False])
def test_a_shared_target_folder_is_not_used(crate, monkeypatch, is_variable):
    shared = crate.scratch / "shared"
    if is_variable:
        monkeypatch.setenv("CARGO_TARGET_DIR", str(shared))
    else:
        (Path.home() / ".cargo").mkdir()
        (Path.home() / ".cargo/config.toml").write_text(f'[build]\ntarget-dir = "{shared}"\n')
    checked_by(crate, "cargo run")
    crate.run("echo '// tidy' >> src/main.rs; cargo build", *ONCE)
    assert not shared.exists() and builds(crate) == 1
    assert not list(pool_folder(crate.root).glob("*.builds"))
