"""Strudel music: what is derived from the log."""
