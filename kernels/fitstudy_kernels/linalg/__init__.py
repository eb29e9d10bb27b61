"""Matrix products, Gram matrices and factorizations."""
