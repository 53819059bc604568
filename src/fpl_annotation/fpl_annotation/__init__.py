"""The annotation app, pair selection, the axis vocabulary and agreement."""
