"""The MCP adapters, which turn tool calls into commands on the bus."""
