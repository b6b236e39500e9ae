"""The twin on the graph."""
