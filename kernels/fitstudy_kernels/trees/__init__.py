"""Decision trees on binned features: one grower, for gradient boosting and random forests."""
