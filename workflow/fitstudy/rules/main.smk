# Data flows one way: table -> split -> expand -> resample -> fit -> evaluate -> report.
#
# A rule passes its named inputs and outputs to `run_stage` in fitstudy/stages/RULE.py. The output
# `manifest` records what the job read and wrote, and the input `triggers` makes the job run when
# that record no longer holds (see fitstudy/pipeline/run_session.py).


include: "common.smk"
include: "study.smk"
include: "course.smk"
include: "site.smk"


report: "captions/workflow.rst"


onstart:
    jobs.start_run()
