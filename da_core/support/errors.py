"""Errors whose message is written for the user, and shown without a traceback."""

from collections.abc import Mapping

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


class AmbiguityError(InputError):
    """The files can be read in several ways. Each of the `answers` is an option and its value."""

    def __init__(
        self,
        cause: str,
        fix: str = "",
        question: str = "",
        answers: Mapping[str, tuple[str, object]] | None = None,
    ) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause, self.question, self.answers = cause, question, dict(answers or {})


class NoClassesError(InputError):
    """Nothing in the files or the options says what the classes are."""


class StudyError(ShiftLabError):
    """A study folder cannot be read or written."""


class NotApplicableError(ShiftLabError):
    """A method cannot run on this task. Other methods may."""


class NewClassError(InputError):
    """The label `name` would add a class that the user has not confirmed."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name
