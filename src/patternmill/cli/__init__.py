"""The command line. Its modules import NumPy, Arrow and Numba only once a command runs."""
