"""What reward models and policies share: the training loop, encoders and prepared frames."""
