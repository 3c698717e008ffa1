"""The command lancecompact, which is in the library so that a wheel holds the engine once."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # The library gives the signal back after the first one, and a second must then kill the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(_native.library().lancecompact_main(_native.c_list([os.fsencode(each) for each in sys.argv[1:]])))


if __name__ == "__main__":
    sys.exit(main())
