rule lessons:
    """Compute the lessons of one chapter."""
    input:
        data=jobs.bind_data("lessons"),
        study_results=get_chapter_study_results,
        triggers=jobs.bind_triggers("lessons"),
    output:
        manifest=paths.get_manifest_path("_course/lessons-{chapter}"),
        results=paths.get_chapter_results("{chapter}"),
    log:
        paths.get_log_path("_course/lessons-{chapter}"),
    group:
        jobs.bind_group("lessons")
    conda:
        "environment.yaml"
    resources:
        mem_mb=jobs.bind_memory("lessons"),
        runtime=jobs.bind_runtime("lessons"),
    params:
        command=jobs.bind_command("lessons"),
    shell:
        "{params.command} {log:q}"


rule course:
    """Write the pages and figures of one chapter."""
    input:
        results=paths.get_chapter_results("{chapter}"),
        triggers=jobs.bind_triggers("course"),
    output:
        manifest=paths.get_manifest_path("_course/course-{chapter}"),
        page=paths.get_chapter_page("{chapter}"),
    log:
        paths.get_log_path("_course/course-{chapter}"),
    group:
        jobs.bind_group("course")
    conda:
        "environment.yaml"
    resources:
        mem_mb=jobs.bind_memory("course"),
        runtime=jobs.bind_runtime("course"),
    params:
        command=jobs.bind_command("course"),
    shell:
        "{params.command} {log:q}"
