# Use with `fitstudy run --slurm`, or `snakemake --profile profiles/slurm`.
# The rules estimate their own threads, memory and runtime.
executor: slurm
jobs: 100
retries: 2 # each with twice the memory and runtime
latency-wait: 60 # a shared file system may show a finished job's files late
slurm-status-command: squeue # needs no accounting database

# Most sites want these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
