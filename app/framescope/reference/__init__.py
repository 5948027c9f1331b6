"""The functions in plain NumPy: short, slow and obviously right. Kernels are tested against these."""
