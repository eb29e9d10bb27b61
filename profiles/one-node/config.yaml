# Settings for the cluster that ./with-slurm starts, on top of profiles/slurm.
rerun-incomplete: true
scheduler: greedy
cores: all # no job may ask for more than the one node has
latency-wait: 5
slurm-init-seconds-before-status-checks: 8 # nothing waits in its queue
