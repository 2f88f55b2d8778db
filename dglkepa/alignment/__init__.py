"""Entity alignment: which entities of two graphs are the same thing."""
