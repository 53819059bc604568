"""π0.5 on transformers' own classes, with openpi's conventions."""
