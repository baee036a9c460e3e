"""Turning what a source says into tools that can be stored. Nothing here does I/O."""
