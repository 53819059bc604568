"""How much faster the reward model scores and trains than the published method."""
