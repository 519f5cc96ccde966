# From requirements to the archive. A person reviews the code, and at tier 5 each document too.
name: spec
tier: 3
start: requirements-definition
phases:
  requirements-definition:
    do: document
    file: requirements.md
    sections: [Problem, Requirements, Acceptance criteria]
    by: [agent, human]
    next: {pass: design}
  design:
    do: document
    file: design.md
    sections: [Approach, Alternatives, Testing]
    by: [agent, human]
    next: {pass: tasks-breakdown}
  tasks-breakdown:
    do: document
    file: PLAN.md
    by: [agent, human]
    next: {pass: implementation}
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: needs-review, fail: implementation}}
  needs-review:   {do: review, by: [agent, human], next: {pass: complete, warn: implementation, fail: implementation}}
  complete:       {do: archive}
