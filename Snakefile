from fitstudy.paths import RULES


include: RULES


rule all:
    default_target: True
    input:
        "reports/all",
