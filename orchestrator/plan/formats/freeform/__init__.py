"""A plan as an agent writes one when it is asked for "a plan": steps or phases, beside Context and Verification."""
