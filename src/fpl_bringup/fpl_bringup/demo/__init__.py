"""`fpl demo`: the whole loop in simulation."""
