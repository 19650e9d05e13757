"""Stopping when asked to, whatever a library is doing at the time."""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

INTERRUPTED = 130
MESSAGE = "radstudy: interrupted. Finished work is kept; run the same command to carry on."
_UNWINDING_SECONDS, _CLOSING_SECONDS = 3.0, 15.0

asked_to_stop = threading.Event()  # since an import or a compiler may turn the interrupt into another error
_exiting = threading.Lock()


def stop_on_signals() -> None:
    """Ctrl-C unwinds the command, which closes its runs and workers. So does the SIGTERM of Docker or SLURM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGINT is for a script's background job
            signal.signal(number, _interrupt)
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    threading.Thread(target=_stop_anyway, args=[reader], daemon=True).start()


def exit_now(status: int, message: str = "") -> NoReturn:
    """Without waiting for threads that are still inside ITK or a kernel, or unloading those libraries under them."""
    with _exiting:
        atexit._run_exitfuncs()
        with suppress(OSError):
            sys.stdout.flush()
        if message:
            print(message, file=sys.stderr, flush=True)
        os._exit(status)


def _interrupt(*_: object) -> None:
    if not asked_to_stop.is_set():  # a second one, such as `uv run` passes on, would cut the closing short
        asked_to_stop.set()
        raise KeyboardInterrupt


def _stop_anyway(signals: socket.socket) -> None:
    """Python cannot interrupt one long call such as N4's, and drops an interrupt that lands in a destructor."""
    while signal.getsignal(signals.recv(1)[0]) is not _interrupt:  # the server stops by itself
        pass
    time.sleep(_UNWINDING_SECONDS)
    threading.Timer(_CLOSING_SECONDS, os._exit, [INTERRUPTED]).start()
    exit_now(INTERRUPTED, MESSAGE)
