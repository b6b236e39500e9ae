"""Making demonstrations fit to train on."""
