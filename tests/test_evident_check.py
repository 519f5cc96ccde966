import pytest

from orchestrator.runners import detect_check, is_same_suite


def evident(files):
    return detect_check(files, lambda path: files.get(path, "").encode())


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "vitest run"}}', "tools/test_x.py": ""}, "npm test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"pom.xml": "", "tools/test_x.py": ""}, "mvn test"),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw test"),
        ({"build.gradle.kts": ""}, "gradle test"),
        ({"settings.gradle": "", "gradlew": ""}, "./gradlew test"),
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


SCRIPT = {"package.json": '{"scripts": {"test": "jest"}}'}


@pytest.mark.parametrize(
    ("files", "command", "plain"),
    [
        ({"test_a.py": "", "uv.lock": ""}, "uv run python -m pytest -q", "pytest -q"),
        ({"test_a.py": "", "poetry.lock": ""}, "poetry run python -m pytest -q", "pytest -q"),
        ({**SCRIPT, "pnpm-lock.yaml": ""}, "pnpm test", "npm test"),
        ({**SCRIPT, "yarn.lock": ""}, "yarn test", "npm test"),
        ({**SCRIPT, "bun.lock": ""}, "bun run test", "npm test"),
        ({"package.json": '{"packageManager": "pnpm@9.0.0", "scripts": {"test": "jest"}}'}, "pnpm test", "npm test"),
    ],
)
def test_the_projects_own_package_manager_is_used_where_it_is_installed(files, command, plain, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: f"/bin/{name}")
    assert evident(files) == command
    assert is_same_suite(command, plain)
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert evident(files).endswith(plain) and evident(files) != command
