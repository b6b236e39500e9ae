"""Rolling skills out in an environment, and counting what came of it."""
