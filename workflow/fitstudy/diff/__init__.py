"""What changed between two sets of results. Nothing that they contain is executed."""
