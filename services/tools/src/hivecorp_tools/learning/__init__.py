"""Learning from use which tools serve which tasks, and which pass values to which."""
