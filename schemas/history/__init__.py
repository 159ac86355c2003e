"""What the domains share: undo, checkpoints and the daemon's own tools."""
