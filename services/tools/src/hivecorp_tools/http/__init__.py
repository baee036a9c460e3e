"""Outgoing HTTP: allowed hosts, credentials, and the text of a response."""
