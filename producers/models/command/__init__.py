"""`command:PROGRAM`: any command-line client as a model."""
