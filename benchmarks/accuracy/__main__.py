"""Prints the accuracy figures in the docs: `python -m benchmarks.accuracy SUBJECT FOLDER...`.

Each subject is a module here with a `main(folders)`. Its docstring says what a folder holds.
"""

import importlib
import sys
from pathlib import Path

if len(sys.argv) < 3 or not Path(__file__).with_name(f"{sys.argv[1]}.py").is_file():
    sys.exit(__doc__)
importlib.import_module(f"benchmarks.accuracy.{sys.argv[1]}").main([Path(folder) for folder in sys.argv[2:]])
