"""The face on LAN displays: what is derived from the log."""
