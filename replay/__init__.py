"""Past logs: fold, verify, export and import."""
