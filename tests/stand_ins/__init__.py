"""Stand-ins for what the tests cannot have: model servers, web services and commercial games."""
