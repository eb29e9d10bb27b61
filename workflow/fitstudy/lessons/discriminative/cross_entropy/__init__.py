"""Lesson: Cross-entropy or squared error."""
