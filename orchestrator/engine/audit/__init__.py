"""`verify`: holds a commit to what its journals claim. It takes no agent and no identity, and changes nothing."""
