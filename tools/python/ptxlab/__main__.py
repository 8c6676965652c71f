"""The `ptxlab` command, which is the tool in this package's `bin`."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    tool = os.path.join(os.path.dirname(__file__), "bin", "ptxlab")
    os.execv(tool, [tool, *sys.argv[1:]])


if __name__ == "__main__":
    main()
