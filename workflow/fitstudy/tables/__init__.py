"""Conversion of data files to one numeric matrix."""
