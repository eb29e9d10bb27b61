"""Lasso, elastic net and cross-validated penalties, for tall, wide and sparse design matrices."""
