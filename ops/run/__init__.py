"""What can be done with runs, as plain functions. None prints, handles signals or changes the folder."""
