"""Deep research for any agent."""
