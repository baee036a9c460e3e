"""Hive as an MCP server, for `hive mcp` and the gateway's /mcp. It calls the services over gRPC."""
