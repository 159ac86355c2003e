"""The rules of each domain. Pure: no I/O, no clock, no async."""
