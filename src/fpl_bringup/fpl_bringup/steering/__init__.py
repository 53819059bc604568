"""Choosing a policy's targets."""
