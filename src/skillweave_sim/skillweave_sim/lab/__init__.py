"""The lab world: what makes the twin as untidy as a real lab."""
