"""Matplotlib figures that are legible on a phone and have the same bytes on every machine."""
