"""The calls that this service makes to the other three. Each is safe to repeat."""
