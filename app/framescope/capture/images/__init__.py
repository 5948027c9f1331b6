"""Still images, alone or as a sequence."""
