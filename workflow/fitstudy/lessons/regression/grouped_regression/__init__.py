"""Lesson: A line for each species."""
