"""Train/test splits, cross-validation and the choice among candidates."""
