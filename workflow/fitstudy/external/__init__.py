"""Models made outside fitstudy: scikit-learn-compatible estimators, and provided predictions."""
