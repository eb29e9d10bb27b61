"""SIMD vector and double-double types for compiled code."""
