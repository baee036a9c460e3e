"""Hive's work service: tasks, sprints and schedules."""
