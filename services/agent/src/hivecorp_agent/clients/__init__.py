"""The calls that this service makes: to the model, to memory and to tools."""
