"""Fighting-game characters: the rules and analyses."""
