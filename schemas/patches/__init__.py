"""Max patches: commands, events and file formats."""
