"""Lesson: From XOR to a network."""
