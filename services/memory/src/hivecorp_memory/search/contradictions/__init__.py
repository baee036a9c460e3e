"""FindContradictions: which memories disagree, told by their words and stored vectors."""
