"""The exit codes of the hive command. A wrong flag gives 2, which Typer sets."""

FAILED = 1
UNAVAILABLE = 3
AWAITS_APPROVAL = 4
INTERRUPTED = 130
