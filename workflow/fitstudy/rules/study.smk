rule compile:
    """Compile the kernels once, before the jobs that call them run in parallel."""
    input:
        trigger=jobs.get_compile_trigger,
    output:
        # `update` keeps the file, which a forced or incomplete job may need meanwhile.
        update(touch(COMPILED_FLAG)),
    log:
        paths.COMPILE_LOG,
    priority: 1
    conda:
        "environment.yaml"
    threads: jobs.count_compile_threads
    resources:
        mem_mb=lambda wildcards, threads: 1000 + 500 * threads,
        runtime=lambda wildcards, attempt: 10 * attempt,
    params:
        command=jobs.format_compile_command,
    shell:
        "{params.command} {log:q}"


rule table:
    """Read the study's rows and columns into one numeric matrix."""
    input:
        study=jobs.get_study_file,
        data=jobs.bind_data("table"),
        triggers=jobs.bind_triggers("table"),
    output:
        manifest=paths.get_manifest_path("{study}/table"),
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        rows=STUDY.rows,
    log:
        paths.get_log_path("{study}/table"),
    group:
        jobs.bind_group("table")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("table")
    resources:
        mem_mb=jobs.bind_memory("table"),
        runtime=jobs.bind_runtime("table"),
    params:
        command=jobs.bind_command("table"),
    shell:
        "{params.command} {log:q}"


rule split:
    """Divide the rows into training and test rows."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        rows=STUDY.rows,
        triggers=jobs.bind_triggers("split"),
    output:
        manifest=paths.get_manifest_path("{study}/split"),
        split=STUDY.split,
    log:
        paths.get_log_path("{study}/split"),
    group:
        jobs.bind_group("split")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("split")
    resources:
        mem_mb=jobs.bind_memory("split"),
        runtime=jobs.bind_runtime("split"),
    params:
        command=jobs.bind_command("split"),
    shell:
        "{params.command} {log:q}"


rule expand:
    """Learn each model's terms from the training rows, and check their number."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        split=STUDY.split,
        triggers=jobs.bind_triggers("expand"),
    output:
        manifest=paths.get_manifest_path("{study}/expand"),
        expansions=STUDY.expansions,
    log:
        paths.get_log_path("{study}/expand"),
    group:
        jobs.bind_group("expand")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("expand")
    resources:
        mem_mb=jobs.bind_memory("expand"),
        runtime=jobs.bind_runtime("expand"),
    params:
        command=jobs.bind_command("expand"),
    shell:
        "{params.command} {log:q}"


rule resample:
    """Fit and score one shard of the folds, learning curves and random splits."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        split=STUDY.split,
        expansions=STUDY.expansions,
        triggers=jobs.bind_triggers("resample"),
    output:
        manifest=paths.get_manifest_path("{study}/resample-{shard}"),
        score_table=STUDY.get_score_table("{shard}"),
    log:
        paths.get_log_path("{study}/resample-{shard}"),
    group:
        jobs.bind_group("resample")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("resample")
    resources:
        mem_mb=jobs.bind_memory("resample"),
        runtime=jobs.bind_runtime("resample"),
    params:
        command=jobs.bind_command("resample"),
    shell:
        "{params.command} {log:q}"


rule fit:
    """Tune each sweep, and fit every model to all training rows."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        split=STUDY.split,
        expansions=STUDY.expansions,
        score_tables=get_score_tables,
        triggers=jobs.bind_triggers("fit"),
    output:
        manifest=paths.get_manifest_path("{study}/fit"),
        models=STUDY.models,
        fits=STUDY.fits,
    log:
        paths.get_log_path("{study}/fit"),
    group:
        jobs.bind_group("fit")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("fit")
    resources:
        mem_mb=jobs.bind_memory("fit"),
        runtime=jobs.bind_runtime("fit"),
    params:
        command=jobs.bind_command("fit"),
    shell:
        "{params.command} {log:q}"


rule evaluate:
    """Score and compare the models."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        split=STUDY.split,
        score_tables=get_score_tables,
        models=STUDY.models,
        fits=STUDY.fits,
        triggers=jobs.bind_triggers("evaluate"),
    output:
        manifest=paths.get_manifest_path("{study}/evaluate"),
        evaluation=STUDY.evaluation,
        predictions=STUDY.predictions,
    log:
        paths.get_log_path("{study}/evaluate"),
    group:
        jobs.bind_group("evaluate")
    conda:
        "environment.yaml"
    threads: jobs.bind_threads("evaluate")
    resources:
        mem_mb=jobs.bind_memory("evaluate"),
        runtime=jobs.bind_runtime("evaluate"),
    params:
        command=jobs.bind_command("evaluate"),
    shell:
        "{params.command} {log:q}"


rule report:
    """Write the study's page, figures, tables and summary."""
    input:
        study=jobs.get_study_file,
        table=STUDY.table,
        table_metadata=STUDY.table_metadata,
        rows=STUDY.rows,
        fits=STUDY.fits,
        evaluation=STUDY.evaluation,
        predictions=STUDY.predictions,
        triggers=jobs.bind_triggers("report"),
    output:
        manifest=paths.get_manifest_path("{study}/report"),
        page=STUDY.page,
        summary=STUDY.summary,
        metrics_csv=describe_study_table(STUDY.metrics_csv),
        comparisons_csv=describe_study_table(STUDY.comparisons_csv),
        importance_csv=describe_study_table(STUDY.importance_csv),
        coefficients_csv=describe_study_table(STUDY.coefficients_csv),
        predictions_csv=describe_study_table(STUDY.predictions_csv),
    log:
        paths.get_log_path("{study}/report"),
    group:
        jobs.bind_group("report")
    conda:
        "environment.yaml"
    threads: jobs.count_report_threads()
    resources:
        mem_mb=jobs.bind_memory("report"),
        runtime=jobs.bind_runtime("report"),
    params:
        command=jobs.bind_command("report"),
    shell:
        "{params.command} {log:q}"
