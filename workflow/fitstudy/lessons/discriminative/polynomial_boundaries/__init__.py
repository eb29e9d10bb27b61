"""Lesson: Curved boundaries."""
