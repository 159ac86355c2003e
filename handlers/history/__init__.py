"""Undo, diff and wording, written once over the changes that events carry."""
