"""The Python interface: studies of DataFrames, run in this process by the core of the workflow."""
