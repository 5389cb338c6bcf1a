"""What a person sees while work goes on, in a terminal or a notebook."""
