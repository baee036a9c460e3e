"""How memories change with use, feedback and time."""
