"""Lesson: One family, one update."""
