"""Works out what a second import of the same files must add, replace and archive."""
