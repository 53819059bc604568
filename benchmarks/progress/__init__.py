"""Progress rewards: the data recipe, a policy conditioned on one, and SmolVLM2 as one."""
