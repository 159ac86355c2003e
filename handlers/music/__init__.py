"""Strudel music: the rules and analyses."""
