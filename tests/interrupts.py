import contextlib
import signal
import threading

import pytest


@contextlib.contextmanager
def interrupted_once(condition):
    """Presses Ctrl-C as soon as `condition()` holds, and expects that to end the body."""
    over = threading.Event()

    def press():
        while not over.wait(0.02):
            if condition():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                return

    threading.Thread(target=press, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        over.set()
