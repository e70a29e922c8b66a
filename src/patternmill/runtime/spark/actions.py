"""Waiting for Spark: Ctrl-C cancels the work, and a failure is raised as its cause."""

import base64
import contextlib
import re
import secrets
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from patternmill.errors import EngineError
from patternmill.runtime.shipping import unpack_error

Returned = TypeVar("Returned")

#: Only what carries this secret is unpickled, never data that an error happens to quote.
TOKEN = secrets.token_hex(12)
_MOST_MESSAGE_LINES = 12
_POLL_SECONDS = 0.05


def is_connect(session: Any) -> bool:
    return ".connect." in type(session).__module__


def awaited(session: Any, action: Callable[[], Returned]) -> Returned:
    """Call an action of a DataFrame."""
    with explained():
        return action() if is_connect(session) else _on_own_thread(session, action)


def _on_own_thread(session: Any, action: Callable[[], Returned]) -> Returned:
    """pyspark answers Ctrl-C on the main thread's connection to the JVM, in vain if an action occupies it."""
    import pyspark

    context, tag = session.sparkContext, f"patternmill-{secrets.token_hex(8)}"
    outcome: Future[Returned] = Future()

    def act() -> None:
        try:
            context.addJobTag(tag)
            outcome.set_result(action())
        except BaseException as failure:
            outcome.set_exception(failure)

    # From Spark 4 on, the session has tags of its own to inherit.
    inherited: dict[str, Any] = {} if pyspark.__version__.startswith("3.") else {"session": session}
    pyspark.InheritableThread(act, daemon=True, **inherited).start()
    try:
        while not wait([outcome], _POLL_SECONDS).done:
            pass
    except BaseException:
        while not outcome.done():  # an action that is still being planned has no job to cancel yet
            context.cancelJobsWithTag(tag)
            wait([outcome], _POLL_SECONDS)
        raise
    return outcome.result()


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Raise a failed task's own error in place of Spark's, and Spark's own troubles as EngineError."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("pyspark", "py4j", "grpc"):
            raise
        if (own := _task_error(str(error))) is None:
            raise EngineError(f"Spark failed: {gist(error)}") from error
        if isinstance(own, ModuleNotFoundError):
            raise EngineError(
                f"Spark's executors lack {own.name}. Install that in their Python environment, or send them "
                "one with spark.archives."
            ) from None
        raise own from None


def _task_error(text: str) -> BaseException | None:
    if found := re.search(rf"<{TOKEN}:([\w+/=]+)>", text):
        with contextlib.suppress(Exception):  # its class may exist only where it was raised
            return unpack_error(zlib.decompress(base64.b64decode(found[1])))
    return None


def gist(error: Exception) -> str:
    """A message without its Java stack."""
    lines = re.sub(rf"<{TOKEN}:.*", "", str(error)).splitlines()
    kept = [line for line in lines if line.strip() and not re.match(r"\s+(at |\.\.\. \d+ more)", line)]
    return "\n".join(list(dict.fromkeys(kept))[:_MOST_MESSAGE_LINES])
