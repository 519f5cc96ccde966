"""One item on many machines, a wave at a time: list the ready tasks, attempt each apart, land them in one place."""
