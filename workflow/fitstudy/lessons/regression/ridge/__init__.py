"""Lesson: Ridge regression."""
