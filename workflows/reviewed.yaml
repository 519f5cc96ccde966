# Land each task, check the whole, then review: by any agents that are set up, and then by a person.
name: reviewed
tier: 3
start: implementation
phases:
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: needs-review, fail: implementation}}
  needs-review:   {do: review, by: [agent, human], next: {pass: complete, warn: implementation, fail: implementation}}
  complete:       {do: archive}
