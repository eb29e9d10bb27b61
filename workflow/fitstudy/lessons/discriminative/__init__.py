"""The computations of the discriminative chapter, one module for each lesson."""
