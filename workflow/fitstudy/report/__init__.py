"""Figures, pages and CSV files of computed results. This package fits no model."""
