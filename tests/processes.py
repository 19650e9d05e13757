"""Commands in processes that a test may kill or starve. They fork from one server, which imports radstudy once."""

import hashlib
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path
from pkgutil import resolve_name

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("radstudy.api.train", "radstudy.api.extract", "radstudy.validation.search", "skops.io"),
        *("mlflow.store.tracking.sqlalchemy_store", "mlflow.store.model_registry.sqlalchemy_store", "scipy.linalg"),
    ]
)


def start(*arguments, fault=None):
    """`fault` is a function of this module and its arguments, called in the new process before the command."""
    process = _CONTEXT.Process(target=_command, args=(arguments, dict(os.environ), fault))
    process.start()
    return process


def status(process):
    process.join(300)
    if process.exitcode is None:
        process.kill()
    return process.exitcode


def _command(arguments, environment, fault):
    from radstudy.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # which a test run in the background lacks
    if fault:
        fault[0](*fault[1:])
    sys.argv[1:] = arguments
    sys.exit(main())


def _before(owner, method, call, action):
    owner, calls = resolve_name(owner), itertools.count(1)
    original = getattr(owner, method)

    def counted(*arguments, **options):
        if next(calls) == call:
            action()
        return original(*arguments, **options)

    setattr(owner, method, counted)


def killed_at(owner, method, call):
    """kill -9 just before the numbered call of a method."""
    _before(owner, method, call, lambda: os.kill(os.getpid(), signal.SIGKILL))


def signalled_at(owner, method, call, number=signal.SIGINT, busy=False):
    """A signal to the command and its workers, as from a terminal. `busy` has it land in a C call of many minutes."""

    def send():
        threading.Timer(0.2 * busy, os.killpg, [0, number]).start()
        if busy:
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
        for _ in range(600):
            time.sleep(0.1)

    os.setsid()
    os.dup2(os.open("messages.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    _before(owner, method, call, send)


def full_after(owner, method, call):
    """From the numbered call of a method on, the kernel lets no file grow past 100 bytes."""
    sys.stderr = Messages(Path("messages.txt"))
    _before(owner, method, call, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY)))


class Messages:
    """Stands in for stderr, and gives the room back in order to keep the command's last words."""

    def __init__(self, path):
        self.path = path

    def write(self, text):
        if text.startswith("radstudy:"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            self.path.write_text(text)

    def flush(self):
        pass

    def isatty(self):
        return False


class Fragile(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Changes nothing, and notes who fitted it in pids/. The process that takes the file `poison` dies."""

    def __init__(self, parent=0):
        self.parent = parent

    def fit(self, X, y=None):
        self.n_features_in_ = X.shape[1]
        Path("pids").mkdir(exist_ok=True)
        Path("pids", str(os.getpid())).touch()
        if os.getpid() != self.parent and _took("poison"):
            os.kill(os.getpid(), signal.SIGKILL)
        return self

    def transform(self, X):
        return X


def _took(name):
    try:
        Path(name).unlink()
    except FileNotFoundError:
        return False
    return True


def fragile():
    return f"+steps.fragile={{_target_:processes.Fragile,parent:{os.getpid()}}}"
