"""Lesson: Regression as a classifier."""
