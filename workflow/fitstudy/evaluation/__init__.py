"""The final fits of a study, their scores and comparisons, and the data for its report."""
