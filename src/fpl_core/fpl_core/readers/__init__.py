"""Readers that turn outside recordings into episodes."""
