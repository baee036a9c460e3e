"""Readers that turn files into records for the memory service, and the export format."""
