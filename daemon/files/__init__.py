"""The two-way sync between the log and the user's files."""
