"""Reviews: what one judges, its checklist file, the agents that take part, and how a round closes."""
