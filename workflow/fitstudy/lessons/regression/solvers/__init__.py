"""Lesson: Five solvers, one minimum."""
