"""The `fpl` command's entry point."""

import os
import signal
import sys
from typing import NoReturn

import typer

from fpl_bringup.cli import data, demo, demonstration, judgements, policy, progress, reward, robot, rounds, sim
from fpl_bringup.cli.common import group
from fpl_core.errors import USER_ERROR_STATUS, UserError, cure_for_import

INTERRUPTED_STATUS = 130

app = group("Freeform Preference Learning for ROS 2: compare episodes in plain words, then steer the robot.")
for commands in (demo, data, judgements, reward, progress, demonstration, policy, rounds, robot, sim):
    app.add_typer(commands.app)


def _refuse(message: object) -> NoReturn:
    print(" ".join(str(message).splitlines()), file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="fpl", standalone_mode=False)
        sys.stdout.flush()
    except UserError as error:
        _refuse(error)
    except typer.TyperException as error:
        _refuse(f"{error.format_message().rstrip('.')}. Add --help for the usage.")
    except ImportError as error:
        _refuse(cure_for_import(error))
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}." if error.filename else error)
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED_STATUS
    sys.exit(status)


if __name__ == "__main__":
    main()
