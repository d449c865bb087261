"""Errors whose message is written for the user, and shown without a traceback."""


class ShiftLabError(Exception):
    """Base of every error that ShiftLab raises on purpose."""


class InputError(ShiftLabError, ValueError):
    """A file, an option or a parameter cannot be used as given."""


class StudyError(ShiftLabError):
    """A study folder cannot be read or written."""


class NotApplicableError(ShiftLabError):
    """A method cannot run on this task. Other methods may."""
