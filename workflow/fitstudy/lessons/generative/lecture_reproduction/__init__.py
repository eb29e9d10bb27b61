"""Lesson: Replaying the lecture's arithmetic."""
