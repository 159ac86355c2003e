"""Max patches: what runs."""
