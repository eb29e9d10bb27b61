"""Confidence intervals and hypothesis tests, independent of any metric or model."""
