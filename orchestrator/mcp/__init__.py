"""The MCP server: the by-hand commands, as tools for an interactive agent."""
