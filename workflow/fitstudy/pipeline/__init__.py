"""Support for the Snakemake rules: jobs, their manifests, and running them safely."""
