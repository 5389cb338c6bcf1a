"""The types of all that is stored: events, their parts and their envelope."""
