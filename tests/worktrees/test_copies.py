"""What worktrees get from the checkout with no `setup`: included files, dependencies and submodules."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.sandbox import WORKS, Sandbox, task

LOCAL = ("-c", "protocol.file.allow=always")


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return {path: path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}


@pytest.mark.parametrize("git", ["true", "git add -f .env conf; git commit -qm all", "echo > .gitignore"])
def test_included_files_are_provided_and_never_committed(project, git):
    patterns = "\ufeff# Local files\r\n.env\r\nconf/\r\n!big.local\r\ndraft.txt\r\n"
    project.commit({".gitignore": ".env\n*.local\n", ".worktreeinclude": patterns})
    project.write({".env": "A=1\n", "conf/a b.local": "b\n", "other.local": "", "draft.txt": ""})
    project.plan(task(1, check="grep A=1 .env && cat conf/*.local && test ! -e other.local -a ! -e draft.txt"))
    project.run(f"grep A=1 .env && touch conf/new.py; echo A=2 > .env; {git}")
    assert "conf/new.py" in project.files()
    assert not {".env", "conf/a b.local"} & set(project.git("log", "--all", "--format=", "--name-only").split("\n"))
    assert project.read(".env") == "A=1\n"


def test_an_included_link_is_copied_so_that_no_write_goes_through_it(project):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    (project.scratch / "env").write_text("A=1\n")
    (project.root / ".env").symlink_to(project.scratch / "env")
    project.plan(task(1, check="grep A=1 .env"))
    project.run(f"{WORKS}; echo A=2 > .env")
    assert project.read(".env") == "A=1\n"


def test_an_agent_cannot_widen_what_is_included(project):
    project.plan()
    assert "dropped its changes to .worktreeinclude" in project.run(f"{WORKS}; echo '*' > .worktreeinclude").text


@pytest.mark.parametrize(("check", "activated"), [("pytest", False), (".venv/bin/pytest", False), ("pytest", True)])
def test_a_venv_with_an_editable_install_tests_the_worktree_and_stays_as_it_was(project, monkeypatch, check, activated):
    venv = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "__editable__.shop.pth").write_text(f"{project.root}/src\n")
    (packages / "tools.pth").write_text(f"{sysconfig.get_path('purelib')}\n")
    project.write({".venv/bin/pytest": f"#!{venv}/bin/python\nimport pytest\nraise SystemExit(pytest.main())\n"})
    (venv / "bin/pytest").chmod(0o755)
    project.commit({".gitignore": "__pycache__\n", "src/shop.py": "PRICE = 1\n"})
    project.commit({"tests/test_shop.py": "import shop\n\ndef test_price():\n    assert shop.PRICE == 2\n"})
    if activated:
        monkeypatch.setenv("VIRTUAL_ENV", str(venv))
        monkeypatch.setenv("PATH", f"{venv}/bin", prepend=":")
    project.plan(task(1, check=f"{check} -q"))
    before = contents(venv)
    project.run('echo "PRICE = 2" > src/shop.py; touch "$VIRTUAL_ENV/installed"', "--check", "true")
    assert (project.calls(), contents(venv)) == (["1.1"], before)
    assert not [path for path in project.files() if path.startswith(".venv")]


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_node_modules_serve_the_worktree_and_an_edit_to_them_passes_no_check(project):
    test = "process.exit(require('own') + require('dep') === 3 ? 0 : 1)"
    project.commit({".gitignore": "node_modules\n", "own/index.js": "module.exports = 1", "test.js": test})
    project.commit({"package.json": json.dumps({"scripts": {"test": "node test.js"}})})
    project.write({"node_modules/dep/index.js": "module.exports = 1"})
    (project.root / "node_modules/own").symlink_to(project.root / "own")
    project.plan(task(1, check="npm test"))
    before = contents(project.root / "node_modules")
    where = "$([ $PHASEGATE_ATTEMPT = 1 ] && echo node_modules/dep || echo own)"
    project.run(f"echo 'module.exports = 2' > {where}/index.js", "--check", "true")
    assert (project.calls(), contents(project.root / "node_modules")) == (["1.1", "1.2"], before)


@pytest.fixture
def with_submodules(project, sealed):
    library, inner = Sandbox.create(sealed / "library"), Sandbox.create(sealed / "inner")
    for outer, added in ((library, inner), (project, library)):
        outer.git(*LOCAL, "submodule", "add", "-q", str(added.root), added.root.name)
        outer.git("commit", "-qm", "Add a submodule")
    project.git(*LOCAL, "submodule", "update", "-q", "--init", "--recursive")
    project.git("config", "submodule.recurse", "true")
    shutil.rmtree(library.root)
    shutil.rmtree(inner.root)
    return project


def test_submodules_come_from_the_local_copies_which_stay_as_they_were(with_submodules):
    project = with_submodules
    project.plan(task(1, check="grep project library/README.md && cat library/inner/README.md && ! ls library/left"))
    project.write({"library/README.md": "mine\n"})
    project.git("switch", "-q", "--no-recurse-submodules", "-c", "work")
    before = contents(project.root / "library"), contents(project.root / ".git/modules"), project.read(".git/config")
    script = f"test -f library/inner/README.md && {WORKS}; echo theirs | tee library/README.md > library/left"
    project.run(script, expect=3)
    assert project.flags() == ["unlanded"]
    after = contents(project.root / "library"), contents(project.root / ".git/modules"), project.read(".git/config")
    assert (project.calls(), after) == (["1.1"], before)
    assert "1.txt" in project.files()


def test_a_submodule_commit_that_only_the_worktree_has_does_not_land(with_submodules):
    with_submodules.plan()
    commit = "git -C library -c user.name=A -c user.email=a@example.invalid commit -q --allow-empty -m inner"
    assert "does not have" in with_submodules.run(f"{WORKS}; {commit}", "--attempts", "1", expect=1).text


@pytest.fixture
def with_many_files(project):
    project.commit({".gitignore": "node_modules\n", "web/package.json": "{}"})
    project.write({f"web/node_modules/left/{number}.js": "as installed\n" for number in range(600)})
    return project


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says which files were touched")
def test_dependencies_that_nothing_has_touched_are_not_walked_again(with_many_files, monkeypatch):
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    with_many_files.plan(*(task(number, check="cat web/node_modules/left/7.js") for number in (1, 2, 3, 4)))
    with_many_files.run()
    # Once when it was copied, and once to remove the worktree.
    assert 1 <= sum(path.endswith("slot-0/web/node_modules/left") for path in listed) <= 2


@pytest.mark.parametrize(
    "edit",
    [
        "echo patched > web/node_modules/left/7.js",
        "echo patched > web/node_modules/left/new.js",
        "ln web/node_modules/left/7.js $HOME/link; echo patched > $HOME/link",
        "cp -R web $HOME/new; echo patched > $HOME/new/node_modules/left/7.js; mv web $HOME/old; mv $HOME/new web",
    ],
)
def test_an_edit_to_one_of_many_files_passes_no_check(with_many_files, edit):
    check = "test -f web/node_modules/left/7.js && ! grep -r patched web/node_modules"
    with_many_files.plan(task(1, check=check), task(2, check=check), task(3, check=check))
    with_many_files.run(f"{WORKS}; rm -rf $HOME/link $HOME/old; {edit}", "--attempts", "1")
    assert with_many_files.landed() == ["1", "2", "3"]
    assert with_many_files.read("web/node_modules/left/7.js") == "as installed\n"
