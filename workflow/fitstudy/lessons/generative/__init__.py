"""Chapter: Generative classifiers. One directory per lesson, and their shared modules."""
