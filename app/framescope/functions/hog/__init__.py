"""HOG descriptors and a linear-SVM detector over an image pyramid."""
