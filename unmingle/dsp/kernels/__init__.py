"""What every numba kernel is built from. A kernel calls only its own file and this package."""
