# Land each task, check the whole, and have it approved on its pull request. It is complete once that merges.
name: pull-request
tier: 3
start: implementation
phases:
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: needs-review, fail: implementation}}
  needs-review:   {do: review, by: [agent, pull-request], next: {pass: complete, warn: implementation, fail: implementation}}
  complete:       {do: archive, until: merged}
