"""The functions of the Python API. They only wire the other packages together."""
