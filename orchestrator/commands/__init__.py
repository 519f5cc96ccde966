"""What each command does. These print nothing, so the command line, MCP and the Python API all call them."""
