"""Commands for demonstration rewards."""

from fpl_bringup.cli.common import group

app, reward = group(), group()
