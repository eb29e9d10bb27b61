"""The study file: its schema, parser and validation."""
