"""Datasets and tables for other tools."""
