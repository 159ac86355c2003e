"""Max patches: the rules and analyses."""
