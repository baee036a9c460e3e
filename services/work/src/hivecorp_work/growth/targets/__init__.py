"""What a change is made to: a memory, an agent or a grant, as its own service has it now."""
