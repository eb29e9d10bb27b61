"""Lesson: A line by gradient descent."""
