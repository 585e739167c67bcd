"""Memory inside editors: the MCP server, the hooks, and the wiring that installs them."""
