"""The face on LAN displays: the rules and analyses."""
