"""Storing, reading, changing and deleting memories, links, messages and settings."""
