"""Lesson: Many classes."""
