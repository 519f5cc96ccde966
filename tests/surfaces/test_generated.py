"""The files that are made from the code."""

import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from orchestrator.settings import read_settings

ROOT = Path(__file__).parents[2]


def validate(kind, text):
    values = json.loads(json.dumps(YAML(typ="safe").load(text) or {}))
    jsonschema.validate(values, json.loads((ROOT / f"schemas/{kind}.schema.json").read_text()))


def test_none_is_out_of_date():
    for path, content in runpy.run_path(str(ROOT / "scripts/generate"))["files"]().items():
        assert path.read_bytes() == content, "run .venv/bin/python scripts/generate"


def test_the_shipped_workflows_and_the_manuals_settings_fit_their_schemas():
    for file in ROOT.glob("workflows/*.yaml"):
        validate("workflow", file.read_text())
    for text in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL):
        validate("settings", text)
        assert read_settings(text.encode())
    validate("settings", "checks: make test")


@pytest.mark.parametrize("text", ["check: make", "limits: {jobs: 0}"])
def test_a_mistake_does_not(text):
    with pytest.raises(jsonschema.ValidationError):
        validate("settings", text)
