"""Max patches: what is derived from the log."""
