"""Lesson: Generative against discriminative."""
