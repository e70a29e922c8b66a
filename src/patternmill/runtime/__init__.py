"""What all work runs on: the kernel compiler, threads, memory limits and the run record."""
