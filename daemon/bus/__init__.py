"""NATS: the server, the subjects, and both ends of a call."""
