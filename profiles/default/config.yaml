# Snakemake reads this profile automatically, in addition to any other.
keep-going: true # a study that fails does not stop the others
rerun-incomplete: true # after an interruption, continue without asking
rerun-triggers: [mtime, software-env] # the job manifests cover inputs, parameters and code
scheduler: greedy # the default solves an integer program each time a job ends
