"""Holt as an MCP server, so that another agent can hand work to it."""
