"""What is derived from the log: files, tables, vectors, scenes and pictures."""
