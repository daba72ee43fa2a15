"""The one exception that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that ossa cannot use. The message gives the cause and the remedy."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file or subject in front of any `InputError` that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{source}: "):
            raise
        raise InputError(f"{source}: {error}") from error
