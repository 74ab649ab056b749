"""The research loop and its steps. It sees protocols, never a provider."""
