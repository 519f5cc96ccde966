import pytest


@pytest.mark.parametrize("label", ["- Check:", "**check:**", "* **Falsifier**:"])
@pytest.mark.parametrize(
    "command",
    [
        "true",
        "exit 1",
        "test -f a",
        "! grep -q 'git commit' f",
        "sh /abs/script.sh",
        "/usr/bin/python3 -c 'print(1)'",
        "cat a | grep -q b",
        "pytest -q",
        "make test",
    ],
)
def test_a_stated_command_is_taken_as_written(task, label, command):
    assert task(f"{label} `{command}`").checks == (command,)
    assert task(f"{label} {command}").checks == (command,)


@pytest.mark.parametrize(
    ("body", "checks"),
    [
        ('Check: ``test "`cat a`" = b``', ('test "`cat a`" = b',)),
        ("Check: `own-tool` and `other`\nCheck: `third` (slow)", ("own-tool", "other", "third")),
        ("Check: `pytest` passes\nThen edit `a.py`.", ("pytest",)),
        ("- Check:\n  - `a`\n  - `b`\n- Note `c`", ("a", "b")),
        ("Check:\n```sh\n# both\nmake a  # first\nmake b\n```", ("make a", "make b")),
        ("Check:\n```sh\ncd web\nnpm test\n```", ("cd web && npm test",)),
        ("- Check: `a`\n  - `b`\n  - both are slow", ("a", "b")),
        ("Check:\n```\na\n```\n```\nb\n```", ("a", "b")),
        ("\x1b[1m- Check:\xa0`make\xa0a`\x1b[0m\0", ("make a",)),
        ("Check: none", ()),
        ("Check:\n```console\n$ make a\nok\n```", ("make a",)),
        ("Check:\n```sh\nfor f in *; do\n  sh $f\ndone\n```", ("for f in *; do\n  sh $f\ndone",)),
    ],
)
def test_the_shapes_of_a_check(task, body, checks):
    assert task(body).checks == checks


@pytest.mark.parametrize(
    "value",
    [
        "make sure it loads",
        "test login by hand",
        "go to settings",
        "git history looks clean",
        "that `rm -rf build` is never called",
        "`app.py` has a docstring",
        "`grep TODO app.py` prints nothing",
        "`../other/notes.md`",
        "`git push`",
        "`pytest && git -C . commit -m done`",
        "`CI=1 gh pr checks`",
        "`sh -c 'make; git push'`",
    ],
)
def test_what_is_not_for_a_shell_is_a_manual_step(task, value):
    found = task(f"- Check: {value}")
    assert (found.checks, found.manual) == ((), (value,))


@pytest.mark.parametrize(
    "body",
    [
        "Run: `make test`\nExpected: PASS",
        "**Run:** `make test`\n\n**Expected:** 6 passed, 0 failed. If any fail, stop.",
        "Run: `make test` → PASS",
        "Run: `make test`. Expected: no errors",
        "Run: make test -> all green",
        "Run:\n```bash\nmake test\ngit commit -m x\n```\nExpected: exit 0",
        "```bash\nmake test\n```\nExpected: all tests pass",
        "- [ ] run `make test` - must pass before task 2",
        "- [ ] **Step 4: Confirm** Run `make test`\n  Expected: PASS",
        "运行：`make test`\n预期：全部通过",
    ],
)
def test_a_run_that_should_succeed_is_a_check(task, body):
    found = task(body)
    assert (found.checks, found.falsifiers) == (("make test",), ())


def test_the_last_outcome_decides(task):
    red, green = "Run: `pytest a`\nExpected: FAIL, not defined\n\n", "Run: `pytest a` → PASS\n\n"
    assert task(red + green).checks == task(red + green).falsifiers == ("pytest a",)
    assert task("Run: `pytest a` → FAIL, and once written → PASS").falsifiers == ("pytest a",)
    assert task(green + red).checks == task(red).checks == ()


@pytest.mark.parametrize(
    "body",
    [
        "Run: `pytest`",
        "Run: `pytest`\n- [ ] Next step\n\nExpected: PASS",
        "Run: `pytest`\nExpected: two pass, the third fails",
        "Run: `pytest`\nExpected: PASS except for the slow one",
        "Run: `pytest`\nExpected: does not pass yet",
        "Run: `grep -r old src`\nExpected: no output",
        "Run: `tsc | grep error`\nExpected: no errors",
        "Run: `python app.py`\nExpected: the server starts successfully",
        "Run: `git status`\nExpected: clean",
        "Run: `npm run dev`\nExpected: starts successfully",
        "Run: `pytest <your test>`\nExpected: PASS",
        "Run: `cd ~/app && pytest`\nExpected: PASS",
        "Run: `cd /srv/app && pytest`\nExpected: PASS",
        "Run: `npm test` in the web folder\nExpected: PASS",
        "Run: `pytest && git push`\nExpected: PASS",
        "Run: `git mv a b`\nExpected: success",
        "Run: the app and click around\nExpected: PASS",
        "- [ ] `parse` → ok",
    ],
)
def test_a_run_that_could_fail_correct_work_is_not_a_check(task, body):
    assert task(body).checks == ()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Commit: fix: keep `x` quoted", "fix: keep `x` quoted"),
        ('Commit: `git commit -m "fix: a"`', "fix: a"),
        ("- [ ] Commit with `git add . && git commit -am 'fix: a'`", "fix: a"),
        ('```sh\ngit commit -m "fix: \\"a\\"\n\nWhy." -m More\ngit push\n```', 'fix: "a"\n\nWhy.\n\nMore'),
        ("```sh\ngit commit -m \"$(cat <<'EOF'\nfix: a\n\nIt's so.\nEOF\n)\"\n```", "fix: a\n\nIt's so."),
        ("```sh\ngit commit -F - <<END\nfix: a\nEND\n```", "fix: a"),
        ('```sh\ngit commit -m "$(date)"\n```', None),
        ("```markdown\ngit commit -m example\n```", None),
    ],
)
def test_commit_messages(task, body, message):
    assert task(body).commit == message


def test_files(task):
    found = task("""
        **Files:**
        - Modify: `src/a.py:12-30` (beside `b.py`)
        - Create: Makefile, docs/b.md
        - Read: `c.py`
        - Modify: `~/.profile`

        - [ ] Edit `d.py`
    """)
    assert found.files == ("src/a.py", "Makefile", "docs/b.md", "c.py", "~/.profile")
    assert found.changes == ("src/a.py", "Makefile", "docs/b.md")
    assert found.manual == ("Change `~/.profile`, which is outside the repository",)
