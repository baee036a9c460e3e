"""FindContradictions: which memories disagree, told from their wording with no model call."""
