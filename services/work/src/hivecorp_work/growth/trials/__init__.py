"""Trials: finished tasks, run again with and without a proposal's change."""
