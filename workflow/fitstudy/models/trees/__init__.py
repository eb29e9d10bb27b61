"""What gradient boosting and random forests share."""
