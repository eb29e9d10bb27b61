"""Lesson: From Gaussians to the sigmoid."""
