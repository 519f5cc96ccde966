"""What is wrong with a plan, or likely to go wrong. Each rule is a function from values to problems."""
