"""OpenCL: devices and their self-test, programs, memory, and plans of kernel launches."""
