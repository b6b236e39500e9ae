"""The web page from which a person collects, watches and reviews."""
