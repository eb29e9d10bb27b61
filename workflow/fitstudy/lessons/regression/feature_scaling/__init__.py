"""Lesson: Scaling the features."""
