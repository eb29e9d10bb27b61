"""Lesson: A Gaussian for each class."""
