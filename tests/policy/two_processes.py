"""`fpl policy train` with DDP and then FSDP, for torchrun to start."""

import sys

from fpl_bringup.cli.main import app

if __name__ == "__main__":
    project, base = sys.argv[1:]
    command = ["policy", "train", "--project", project, "--base", base]
    command += ["--steps", "4", "--batch-size", "4", "--learning-rate", "1e-3"]
    app([*command, "--name", "ddp"], standalone_mode=False)
    app([*command, "--name", "fsdp", "--shard"], standalone_mode=False)
