"""One set of settings over many files, on Dask. `runner.py` is the place to start; docs/batch.md has the rules."""
