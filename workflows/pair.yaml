# One agent implements and stops. Only the reviewing agent can finalize.
name: pair
tier: 2
start: implementation
phases:
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: needs-review, fail: implementation}}
  needs-review:   {do: review, by: [agent], next: {pass: complete, warn: implementation, fail: implementation}}
  complete:       {do: archive}
