"""Values, interfaces and stored formats that every other package shares."""
