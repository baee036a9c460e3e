"""Sprints: starting one from a plan, and what people do with it then."""
