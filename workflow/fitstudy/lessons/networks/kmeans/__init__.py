"""Lesson: Clusters without labels."""
