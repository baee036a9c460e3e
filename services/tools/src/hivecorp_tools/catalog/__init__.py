"""A company's sources, tools and grants: changing them, and listing them for a caller."""
