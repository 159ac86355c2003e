"""The face on LAN displays: commands, events and file formats."""
