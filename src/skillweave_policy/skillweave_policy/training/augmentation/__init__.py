"""Random changes to training samples. The preset says which, and how large."""
