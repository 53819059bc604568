"""FB-PbRL: a policy from unlabelled play and a few preferences, with no reward model."""
