"""The `fpl` command's entry point."""

import atexit
import gc
import os
import signal
import sys
import threading
from typing import NoReturn

import typer

from fpl_bringup.cli import data, demo, demonstration, judgements, policy, progress, reward, robot, rounds, sim
from fpl_bringup.cli.activity import showing_activity
from fpl_bringup.cli.common import group, printable
from fpl_core.errors import USER_ERROR_STATUS, UserError, reason_for

INTERRUPTED_STATUS = 130
LONGEST_REFUSAL = 2000
"""Characters. A refusal quotes what it found, which may be a whole file."""

app = group("Freeform Preference Learning for ROS 2: compare episodes in plain words, then steer the robot.")
for commands in (demo, data, judgements, reward, progress, demonstration, policy, rounds, robot, sim):
    app.add_typer(commands.app)


def _refuse(message: object) -> NoReturn:
    line, half = printable(" ".join(str(message).splitlines())), LONGEST_REFUSAL // 2
    print(line if len(line) <= LONGEST_REFUSAL else f"{line[:half]} ... {line[-half:]}", file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)


def _spare_the_collector() -> None:
    """Importing torch makes a million objects that never die. Python would walk them all many times, and at exit."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


def _interrupt_again(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a destructor, and the command would carry on."""
    if isinstance(ignored.exc_value, KeyboardInterrupt):
        again = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(ignored)


def main() -> None:
    _spare_the_collector()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        with showing_activity():
            status = app(sys.argv[1:] or ["--help"], prog_name="fpl", standalone_mode=False)
        sys.stdout.flush()
    except UserError as error:
        _refuse(error)
    except typer.TyperException as error:
        _refuse(f"{error.format_message().rstrip('.')}. Add --help for the usage.")
    except ImportError as error:
        _refuse(reason_for(error))
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}." if error.filename else error)
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED_STATUS
    sys.exit(status)


if __name__ == "__main__":
    main()
