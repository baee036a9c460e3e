"""Hive on HTTP: the console, every RPC, and MCP."""
