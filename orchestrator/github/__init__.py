"""GitHub as a surface: what a step tells the Actions runner, and the workflows that `init --github` writes."""
