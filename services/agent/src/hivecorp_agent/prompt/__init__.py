"""What the model is given: its instructions, the context and the tools."""
