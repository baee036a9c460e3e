"""When turns run and on which replica, and how their events reach a client."""
