"""`gym:ENV_ID`: any environment that is registered with Gymnasium."""
