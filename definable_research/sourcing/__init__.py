"""Scope, trust and reuse, as wrappers over search providers and readers; and MCP servers as sources."""
