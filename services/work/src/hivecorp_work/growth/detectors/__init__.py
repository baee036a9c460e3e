"""Each detector finds one pattern in a company's history, with no model call."""
