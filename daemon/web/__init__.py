"""The HTTP port: MCP for clients that want a URL, and the console."""
