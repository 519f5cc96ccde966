"""Each runner gives its cases through the project's own command. All but Gradle are the real ones."""

import shutil
from pathlib import Path

import pytest

from orchestrator.journal.evidence import Cases
from orchestrator.process.launcher import Launcher
from orchestrator.process.secrets import Secrets
from orchestrator.runners.cases import difference
from orchestrator.runners.running import run_check
from tests.evidence.suites import use_cargo, use_go, use_jest, use_tool, use_vitest

pytestmark = pytest.mark.slow
MAVEN_PACKAGES = Path.home() / ".m2" / "repository"


def observe(project, command, *, past_failures=True):
    launcher = Launcher(Secrets(project.root), 120)
    return run_check(launcher, command, project.root, "", project.scratch / "out.txt", past_failures=past_failures)


def excusable(seen):
    return seen.result.cases.failing and not seen.result.cases.besides and not seen.result.cases.left_out


UNITTEST = """import unittest

class T(unittest.TestCase):
    def test_bad(self):
        self.fail()

    def test_good(self):
        unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))

    @unittest.skip("later")
    def test_later(self):
        pass

    def test_rows(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 1)

if __name__ == "__main__":
    unittest.main()
"""


@pytest.mark.parametrize(
    "command",
    ["python -m unittest -f", "PYTHONPATH=src python -m unittest 2>&1 | tail -1", "python test_a.py", "sh run.sh"],
)
def test_unittest_gives_cases(project, command):
    project.write({"test_a.py": UNITTEST, "run.sh": "python -m unittest discover\n"})
    seen = observe(project, command)
    assert seen.outcomes == {
        "test_a.T::test_bad": "failed",
        "test_a.T::test_good": "passed",
        "test_a.T::test_later": "skipped",
        "test_a.T::test_rows": "failed",
        "test_a.T::test_rows (n=2)::(itself)": "failed",
    }
    assert seen.result.exit_code == 1 and excusable(seen)


def test_unittest_with_nothing_to_run_or_import(project):
    assert observe(project, "python -m unittest").result.cases == Cases(0, 0)
    assert observe(project, "python -m unittest --help").result.cases is None
    project.write({"test_a.py": "import absent\n"})
    unloaded = observe(project, "python -m unittest").result.cases.unloaded
    assert unloaded == (("test_a", "ModuleNotFoundError: No module named 'absent'"),)


SCRIPT = """describe('sum', () => {
  test('good', () => {});
  test('bad', () => { expect(1).toBe(2); });
  test.skip('later', () => {});
});
"""
NODE = pytest.mark.parametrize(
    ("use", "head"),
    [(use_jest, ""), (use_vitest, "import { afterAll, describe, expect, test } from 'vitest';\n")],
    ids=["jest", "vitest"],
)


@NODE
def test_jest_and_vitest_give_cases(project, monkeypatch, use, head):
    hook = "test('good', () => {});\nafterAll(() => { throw new Error('no'); });\n"
    files = {"a.test.js": head + SCRIPT, "b.test.js": "require('./absent');\n", "c.test.js": head + hook}
    project.write(use(project, monkeypatch) | files)
    seen = observe(project, "npm test -- --bail 1 && touch went-on")
    assert seen.outcomes == {
        "a.test.js::sum::good": "passed",
        "a.test.js::sum::bad": "failed",
        "a.test.js::sum::later": "skipped",
        "b.test.js": "unloaded",
        "c.test.js::good": "passed",
        "c.test.js::(itself)": "failed",
    }
    assert seen.result.exit_code == 1 and excusable(seen) and (project.root / "went-on").exists()
    assert "Cannot find module './absent'" in seen.result.cases.unloaded[0][1]
    assert "written to" not in seen.result.output


@NODE
def test_jest_and_vitest_with_nothing_to_run(project, monkeypatch, use, head):
    project.write(use(project, monkeypatch))
    for options, code in (("", 1), ("--passWithNoTests", 0)):
        result = observe(project, f"npm test -- {options}").result
        assert (result.exit_code, result.cases) == (code, Cases(0, 0))
    assert observe(project, "npm test -- --version").result.cases is None
    assert observe(project, "npm test -- --config absent.js").result.cases is None


@pytest.mark.parametrize(("use", "command"), [(use_jest, "jest --json"), (use_vitest, "vitest run --reporter=json")])
def test_a_command_keeps_its_own_report(project, monkeypatch, use, command):
    project.write(use(project, monkeypatch) | {"a.test.js": "test('good', () => {});\n"})
    options = "--outputFile=own.json" + " --globals" * (use is use_vitest)
    assert observe(project, f"{command} {options}").outcomes == {"a.test.js::good": "passed"}
    assert "good" in project.read("own.json")


def go_test(package, body):
    return {f"{package}/{package}_test.go": f'package {package}\n\nimport "testing"\n\n{body}\n'}


GO = """func TestGood(t *testing.T) { t.Log("chatter") }
func TestLater(t *testing.T) { t.Skip() }
func TestRows(t *testing.T) {
	t.Run("one", func(t *testing.T) {})
	t.Run("two", func(t *testing.T) { t.Error("wrong sum") })
}"""


def test_go_gives_cases(project, monkeypatch):
    project.write(use_go(project, monkeypatch) | go_test("a", GO) | go_test("b", "func TestB(t *testing.T) { f() }"))
    project.write({"Makefile": "test:\n\tgo test -failfast $$(go list ./...)\n"})
    for command in ("go test ./...", "go test -v ./... >/dev/null", "go test -json ./... | cat", "make test"):
        seen = observe(project, command)
        assert seen.outcomes == {
            "app/a::TestGood": "passed",
            "app/a::TestLater": "skipped",
            "app/a::TestRows": "failed",
            "app/a::TestRows::one": "passed",
            "app/a::TestRows::two": "failed",
            "app/b": "unloaded",
        }
        assert excusable(seen) and seen.result.cases.unloaded == (("app/b", "undefined: f"),)
    assert "wrong sum" in seen.result.output and "chatter" not in seen.result.output
    assert observe(project, "go test ./a -run Absent").result.cases == Cases(0, 0)
    vet = observe(project, "go vet ./... && go test ./...").result
    assert (vet.exit_code, vet.cases) == (1, None)


def test_a_go_panic_leaves_tests_out(project, monkeypatch):
    body = 'func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { panic("no") }\nfunc TestC(t *testing.T) {}'
    project.write(use_go(project, monkeypatch) | go_test("a", body))
    cases = observe(project, "go test ./...").result.cases
    assert (cases.failing, cases.left_out) == (("app/a::TestB",), "the tests of app/a after its panic")


RUST = {
    "src/lib.rs": """/// ```
/// assert_eq!(app::one(), 1);
/// ```
pub fn one() -> u32 { 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn bad() { println!("test fake ... ok"); panic!() }
    #[test]
    #[ignore = "later"]
    fn later() {}
}
""",
    "tests/it.rs": "#[test]\n#[should_panic]\nfn good() { panic!() }\n",
}


def test_cargo_gives_cases(project, monkeypatch):
    project.write(use_cargo(project, monkeypatch) | RUST)
    for command in ("cargo test", "cargo test --color always | tail -1", "cargo test -q"):
        seen = observe(project, command)
        assert seen.outcomes == {
            "src/lib.rs (app)::tests::bad": "failed",
            "src/lib.rs (app)::tests::later": "skipped",
            "tests/it.rs::good": "passed",
            "src/lib.rs (doc)::one": "passed",
        }
        assert seen.result.exit_code == 101 and excusable(seen)
    assert "Running" not in seen.result.output and "good" not in seen.result.output
    assert "tests/it.rs::good" not in observe(project, "cargo test", past_failures=False).outcomes
    assert observe(project, "cargo test --test it -- --nocapture --test-threads=1").result.cases == Cases(1, 0)
    assert observe(project, "cargo test --tests absent").result.cases == Cases(0, 0)
    assert observe(project, "cargo test --no-run && cargo build").result.cases is None
    project.write({"tests/crash.rs": "#[test]\nfn crash() { std::process::abort() }\n"})
    assert "tests/crash.rs ended before" in observe(project, "cargo test --tests").result.besides
    project.write({"tests/crash.rs": "#[test]\nfn new() { app::two(); }\n"})
    broken = observe(project, "cargo test")
    assert broken.outcomes == {"(build)": "unloaded"}
    assert not difference(seen.outcomes, broken.outcomes).removed


POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>app</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
</dependency></dependencies>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
<dependencies><dependency><!-- Maven 3.8 would otherwise add version 1.1. -->
<groupId>org.codehaus.plexus</groupId><artifactId>plexus-utils</artifactId><version>3.5.1</version>
</dependency></dependencies></plugin>
</plugins></build></project>
"""
JAVA = """import org.junit.jupiter.api.*;
class AppTest {
    @Test void good() {}
    @Test void bad() { Assertions.fail(); }
    @Test @Disabled void later() {}
}
"""
JVM_CASES = {"AppTest::good": "passed", "AppTest::bad": "failed", "AppTest::later": "skipped"}
JVM_REPORT = """<testsuite name="AppTest" tests="3" skipped="1" failures="1" errors="0">
<testcase name="good" classname="AppTest"/>
<testcase name="bad" classname="AppTest"><failure message="no"/></testcase>
<testcase name="later" classname="AppTest"><skipped/></testcase>
</testsuite>
"""


def test_maven_gives_cases(project, monkeypatch):
    use_tool(monkeypatch, "mvn")
    command = f"mvn --offline -B -Dmaven.repo.local={MAVEN_PACKAGES} test"
    project.write({"pom.xml": POM, "src/test/java/AppTest.java": JAVA})
    seen = observe(project, command)
    if "offline mode" in seen.result.output:
        pytest.skip("Maven has not downloaded JUnit and its plugins")
    assert seen.outcomes == JVM_CASES and excusable(seen)
    project.write({"src/test/java/AppTest.java": JAVA.replace("Assertions.fail", "absent")})
    assert observe(project, command).outcomes == {"(build)": "unloaded"}
    for folder in ("src", "target"):
        shutil.rmtree(project.root / folder)
    assert observe(project, command).result.cases == Cases(0, 0)


FAILING_TESTS = "Execution failed for task ':test'.\n> There were failing tests."


@pytest.mark.parametrize(
    ("command", "output", "besides", "left_out"),
    [
        ("./mvnw test", "Failed to execute goal g:maven-surefire-plugin:3:test", "", ""),
        ("./mvnw verify", "", "", "the rest of `./mvnw verify`"),
        ("./mvnw test", "[INFO] web ..... SKIPPED", "", "the modules after the one that failed"),
        ("./mvnw test", "The forked VM terminated without properly saying goodbye", "the tests' JVM crashed", ""),
        ("./gradlew test", FAILING_TESTS, "", ""),
        ("./gradlew build", FAILING_TESTS, "", "the rest of `./gradlew build`"),
        ("./gradlew check --continue", "Execution failed for task ':pmd'.\n> 1 violation", ":pmd failed", ""),
        ("./gradlew test && ./lint", FAILING_TESTS, "", "`./lint`"),
    ],
)
def test_reports_in_the_format_of_maven_and_gradle(project, command, output, besides, left_out):
    wrapper, place = (
        ("mvnw", "target/surefire-reports") if "mvnw" in command else ("gradlew", "build/test-results/test")
    )
    script = f"#!/bin/sh\ncp report {place}/TEST-AppTest.xml\ncat output\nexit 1\n"
    stale = {f"{place}/TEST-Old.xml": JVM_REPORT.replace("AppTest", "Old")}
    project.write({wrapper: script, "report": JVM_REPORT, "output": output, **stale})
    (project.root / wrapper).chmod(0o755)
    seen = observe(project, command)
    assert (seen.outcomes, seen.result.besides, seen.result.cases.left_out) == (JVM_CASES, besides, left_out)
    assert observe(project, f"./{wrapper} --version").outcomes is None
