"""`fpl iterate`: rounds of rolling out, judging and training."""
