"""What can go wrong between a request and its result."""

from typing import TYPE_CHECKING

from thyroview.errors import ThyroViewError

if TYPE_CHECKING:
    from pydantic import ValidationError


class PluginError(ThyroViewError):
    """A plugin is missing, broken, or failed on a request."""


class ModelError(ThyroViewError):
    """A model folder cannot be used."""


class RequestError(ThyroViewError):
    """A box, point, outline or option makes no sense."""


class Cancelled(ThyroViewError):
    """The caller gave up on the request. A plugin lets this pass."""


def first_problem(error: "ValidationError") -> str:
    """Return one line that names the first faulty field."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message


def one_line(error: BaseException) -> str:
    """Return a message for an error raised by someone else's code."""
    text = " ".join(str(error).split())[:400]
    if isinstance(error, ThyroViewError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
