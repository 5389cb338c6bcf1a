"""Trek."""
