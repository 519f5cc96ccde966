import pytest

from orchestrator.runners import detect_check


def evident(files):
    return detect_check(files, lambda path: files.get(path, "").encode())


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "vitest run"}}', "tools/test_x.py": ""}, "npm test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"Makefile": "all:\n\ntest: all\n"}, "make test"),
        ({"Makefile": "test := 1\n"}, None),
        ({"app.py": ""}, None),
    ],
)
def test_the_repositorys_files_name_its_test_command(files, command):
    assert evident(files) == command


@pytest.mark.parametrize("files", [{"tests/test_a.py": ""}, {"pyproject.toml": "[tool.pytest.ini_options]\n"}])
def test_python_tests_mean_pytest(files):
    assert evident(files).endswith("pytest -q")
