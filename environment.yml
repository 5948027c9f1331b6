# framescope with a current PoCL, for machines where PyPI has no OpenCL runtime: Linux on Arm, and macOS.
# In this folder:  conda env create -f environment.yml && conda activate framescope
name: framescope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pocl-cpu>=7
  # conda-forge's pyopencl finds the runtimes of this environment; PyPI's does not.
  # Keep its floor equal to pyproject.toml's, or pip may replace it with PyPI's.
  - pyopencl>=2026.1.1
  - tifffile>=2025.10.16
  - imagecodecs>=2025.11.11
  - astropy-base>=7.1  # for FITS
  - pip
  - pip:
      - .
