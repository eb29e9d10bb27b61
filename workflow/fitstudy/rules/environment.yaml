# For `--software-deployment-method conda` only: the jobs' libraries, as requirements.lock has them.
# Otherwise jobs run in the environment that Snakemake runs in.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - chardet==7.9.0
      - contourpy==1.4.0
      - jinja2==3.1.6
      - latex2mathml==3.81.1
      - liac-arff==2.5.0
      - llvmlite==0.50.0
      - markupsafe==3.0.4
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.5.5
      - packaging==25.0
      - pandas==3.1.2
      - platformdirs==4.16.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyreadstat==1.3.9
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - scipy==1.18.1
      - tqdm==4.70.2
