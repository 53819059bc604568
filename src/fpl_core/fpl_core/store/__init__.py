"""A project folder: files that rsync can merge in either direction."""
