"""The transformation of a table's columns into the terms of a design matrix."""
