"""Packing a work directory into a zip file, and verifying one."""
