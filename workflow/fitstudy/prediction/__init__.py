"""Predicting the rows of a new table, and scoring the predictions if it has the target."""
