"""Commands, events, errors and file formats, as frozen Structs."""
