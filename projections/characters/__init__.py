"""Fighting-game characters: what is derived from the log."""
