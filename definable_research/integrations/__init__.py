"""Research inside other frameworks. Each module imports its own framework, so import only the one you use."""
