"""The annotation app: its speed, its safety, and what its choice of pairs and its weighting of people are worth."""
