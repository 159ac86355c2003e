"""Strudel music: what runs."""
