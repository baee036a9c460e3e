"""Finding the memories and messages that match a query. docs/ranking.md explains the scores."""
