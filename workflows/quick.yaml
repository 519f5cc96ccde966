# Land each task, check the whole, archive. A review opens only for a flag or a raised tier.
name: quick
tier: 2
start: implementation
phases:
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: needs-review, fail: implementation}}
  needs-review:
    do: review
    by: [agent, human]
    optional: true
    next: {pass: complete, warn: implementation, fail: implementation}
  complete:       {do: archive}
