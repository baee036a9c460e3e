"""Searching the messages of one room."""
