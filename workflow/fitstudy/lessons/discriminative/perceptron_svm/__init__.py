"""Lesson: Counting mistakes."""
