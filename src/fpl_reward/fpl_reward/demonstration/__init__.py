"""Masked IRL: a reward from a few demonstrations and one sentence."""
