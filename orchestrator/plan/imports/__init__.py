"""Task lists that other tools keep as data: Task Master, beads and Backlog.md. They are read, and never ticked."""
