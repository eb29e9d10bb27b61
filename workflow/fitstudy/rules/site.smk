# No rule lists the figures, whose names depend on the results. The manifests stand for them.


rule index:
    """Write the front page and, with the course, the verdicts on the published values."""
    input:
        summaries=expand(STUDY.summary, study=STUDY_NAMES),
        study_pages=expand(STUDY.page, study=STUDY_NAMES),
        chapter_results=expand(paths.get_chapter_results("{chapter}"), chapter=CHAPTERS),
        chapter_manifests=expand(
            paths.get_manifest_path("_course/course-{chapter}"), chapter=CHAPTERS
        ),
        triggers=jobs.bind_triggers("index"),
    output:
        manifest=paths.get_manifest_path("_site/index"),
        page=paths.INDEX_PAGE,
        claims=(
            report(paths.CLAIMS, caption="captions/claims.rst", category="Course")
            if CHAPTERS
            else []
        ),
    log:
        paths.get_log_path("_site/index"),
    localrule: True
    conda:
        "environment.yaml"
    params:
        command=jobs.bind_command("index"),
    shell:
        "{params.command} {log:q}"


rule checksums:
    """List the checksum of every report file, and delete those no longer generated."""
    input:
        study_manifests=expand(paths.get_manifest_path("{study}/report"), study=STUDY_NAMES),
        chapter_manifests=expand(
            paths.get_manifest_path("_course/course-{chapter}"), chapter=CHAPTERS
        ),
        index_manifest=paths.get_manifest_path("_site/index"),
        triggers=jobs.bind_triggers("checksums"),
    output:
        manifest=paths.get_manifest_path("_site/checksums"),
        checksums=report(
            paths.CHECKSUMS,
            caption="captions/checksums.rst",
            category="Checksums",
            labels={"file": "all"},
        ),
    log:
        paths.get_log_path("_site/checksums"),
    localrule: True
    conda:
        "environment.yaml"
    params:
        command=jobs.bind_command("checksums"),
    shell:
        "{params.command} {log:q}"
