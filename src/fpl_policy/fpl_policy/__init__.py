"""Policies that take reward targets as an input."""
