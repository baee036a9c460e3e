"""MCP servers, over streamable HTTP, SSE or stdio."""
