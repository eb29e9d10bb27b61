from pathlib import Path

from fitstudy.atomic_io import write_text
from fitstudy.pipeline.launcher import parse_options


def test_profiles_are_those_of_the_directory_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(Path("profiles/slurm/config.yaml"), "executor: slurm\njobs: 1\n")
    write_text(Path("work/profiles/slurm/config.yaml"), "executor: slurm\njobs: 7\n")
    write_text(Path("work/profiles/default/config.yaml"), "latency-wait: 9\n")
    _, settings = parse_options(["--directory", "work"], use_slurm=True)
    assert (settings.executor, settings.jobs, settings.latency_wait) == ("slurm", 7, 9)


def test_bundled_slurm_profile_is_the_fallback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, settings = parse_options([], use_slurm=True)
    assert (settings.executor, settings.jobs) == ("slurm", 100)
