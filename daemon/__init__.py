"""What runs: the command line, bus, log, dispatcher, adapters and emitters."""

VERSION = "0.1.0"
