"""Commands for forward-backward policies."""

from fpl_bringup.cli.common import group

policies = group()
