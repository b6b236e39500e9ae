"""Skills: their policies, monitors and hand-offs, training them, and running them in turn."""
