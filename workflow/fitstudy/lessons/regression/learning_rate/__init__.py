"""Lesson: The learning rate."""
