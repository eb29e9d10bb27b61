"""Chapter: Regression. One directory per lesson, and their shared modules."""
