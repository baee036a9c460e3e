"""Telling which short texts say or ask the same, in Korean and English."""
