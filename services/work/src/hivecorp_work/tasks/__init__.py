"""Tasks: what people do with them (`calls`, `decisions`), and how they are worked on (`steps`)."""
