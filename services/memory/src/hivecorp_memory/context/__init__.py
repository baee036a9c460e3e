"""What an agent should know before it answers, within a token budget."""
