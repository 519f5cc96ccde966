- id: phasegate-lint
  name: phasegate lint
  description: Reports cycles, unknown ids, changed specs and other faults in task plans.
  entry: phasegate lint --ignore no-tasks
  language: python
  files: (?i)(^|/)(plans?/.*|[^/]*plan[^/]*|tasks)\.md$
  exclude: (^|/)(archive|commands|completed|templates)/
  require_serial: true
