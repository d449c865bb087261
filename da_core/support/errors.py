"""Errors whose message is written for the user, and shown without a traceback."""

from da_core.support.wording import worded


class ShiftLabError(Exception):
    """Base of every error that ShiftLab raises on purpose."""

    @property
    def text(self) -> str:
        """The message with its options still marked, for storing."""
        return super().__str__()

    def __str__(self) -> str:
        return worded(self.text)


class InputError(ShiftLabError, ValueError):
    """A file, an option or a parameter cannot be used as given."""


class StudyError(ShiftLabError):
    """A study folder cannot be read or written."""


class NotApplicableError(ShiftLabError):
    """A method cannot run on this task. Other methods may."""


class NewClassError(InputError):
    """The label `name` would add a class that the user has not confirmed."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name
