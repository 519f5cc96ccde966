# Land each task, check the whole, archive.
name: quick
start: implementation
phases:
  implementation: {do: tasks, next: {pass: verification}}
  verification:   {do: checks, next: {pass: complete, fail: implementation}}
  complete:       {do: archive}
