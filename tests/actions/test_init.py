VERIFY = ".github/workflows/phasegate-verify.yml"


def test_it_never_replaces_a_file(project):
    project.write({VERIFY: "mine\n"})
    for outcome in ("written", "unchanged"):
        files = project.phasegate("init", "--github", "--json").json["files"]
        assert [file["outcome"] for file in files] == [outcome, "kept", outcome]
    assert project.read(VERIFY) == "mine\n"


def test_the_workflows_fit_the_project(project):
    project.git("remote", "add", "origin", "git@example.invalid:acme/shop.git")
    project.write({"phasegate.yaml": "agent: codex\ndefault_branch: trunk\n"})
    assert "acme/phasegate@main`, which is a guess" in project.phasegate("init", "--github").out
    assert '["trunk"]' in project.read(".github/workflows/phasegate-advance.yml")
    assert "CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}" in project.read(".github/workflows/phasegate-waves.yml")


def test_uses_must_name_an_action(project):
    project.phasegate("init", "--github", "--uses", "a/b@c\nrun: x", expect=2)
    assert not (project.root / ".github").exists()
