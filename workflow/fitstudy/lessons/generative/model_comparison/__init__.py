"""Lesson: Water or Normal? The accuracy story."""
