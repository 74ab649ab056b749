"""The API, one subject to a module."""
