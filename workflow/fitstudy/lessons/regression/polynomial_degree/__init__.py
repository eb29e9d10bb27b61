"""Lesson: Overfitting."""
