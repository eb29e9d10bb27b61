"""Chapter: Networks and clusters. One directory per lesson, and their shared modules."""
