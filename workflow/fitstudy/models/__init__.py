"""The model kinds, and the code that fits, applies and stores a model of any kind."""
