"""Files that hold many planes of counts: TIFF, FITS, SER, cine and NumPy. `stack.py` says what each reader gives."""
