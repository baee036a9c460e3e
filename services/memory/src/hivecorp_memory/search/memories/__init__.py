"""Searching a company's memories."""
