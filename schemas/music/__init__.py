"""Strudel music: commands, events and file formats."""
