"""One small plan in each format that has a module."""

import json

STEPS = """# Apples

## Context

Apples rot.

## Changes

### Step 1: Pick

Use the ladder, and note the count in 1.txt.

### Step 2: Pack

## Verification

1. Run `test -f 1.txt`
2. `test -f 2.txt` passes
"""

TWO_LISTS = """# Apples
## Changes
### Step 1: Pick
### Step 2: Pack
## Migration plan
### Phase 1: Copy
### Phase 2: Switch
"""

CURSOR = """---
name: Apples
overview: Fill the crates
todos:
  - id: ladder
    content: Fetch the ladder
    status: completed
  - id: pick
    content: "Pick, in src/pick.ts: gently"
    status: pending
  - id: juice
    content: Press the rest
    status: cancelled
  - id: pack
    content: Pack
    status: pending
    dependencies:
      - ladder
      - juice
---

Pick from the top.

- [ ] A box that is no task
"""

GSD = """---
phase: 01-apples
truths: this: is no YAML
---

<objective>
Fill the crates.
</objective>

<tasks>
<task type="auto">
  <name>Task 1: Pick</name>
  <files>1.txt</files>
  <action>Count them in <b>bold & clear figures.</action>
  <verify>
    <automated>cd /home/pat/apples &amp;&amp; test -f 1.txt &amp;&amp; test -f README.md</automated>
  </verify>
</task>
<task type="checkpoint:human-verify" gate="blocking">
  <what-built>The crates look full</what-built>
</task>
<task type="checkpoint:human-action">
  <action>Fetch the key of the shed</action>
</task>
</tasks>

<verification>
- [ ] Nothing is bruised
</verification>
"""

_STORIES = [
    {"id": "US-1", "title": "Pack", "acceptanceCriteria": ["None is bruised"], "priority": 3, "passes": False},
    {"id": "US-2", "title": "Fetch the ladder", "priority": 1, "passes": True},
    {"id": "US-3", "title": "Pick", "description": 'Until "passes": true', "priority": 2, "passes": False},
]
RALPH = json.dumps({"project": "Apples", "userStories": _STORIES}, indent=2) + "\n"

COPILOT = """# Apples

### Phase 1

- GOAL-001: Harvest

| Task | Description | Completed | Date |
|---|---|---|---|
| TASK-001 | Fetch the ladder | ✅ | 2026-09-01 |
| TASK-002 | Pick `red | green` apples |           | |

### Phase 2

| Task | Description | Completed | Date |
|---|---|---|---|
| TASK-003 | Pack |           | |
"""
