"""Fighting-game characters: commands, events and file formats."""
