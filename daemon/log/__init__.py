"""The permanent changes, and the trace beside them."""
