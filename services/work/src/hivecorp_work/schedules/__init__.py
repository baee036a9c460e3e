"""Schedules: their cron lines, what people do with them, and their runs."""
