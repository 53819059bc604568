"""Masked IRL against LC-RL and explicit masking."""
