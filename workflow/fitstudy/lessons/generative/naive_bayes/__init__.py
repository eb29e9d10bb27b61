"""Lesson: Naive Bayes."""
