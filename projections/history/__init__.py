"""The table that history queries run on."""
