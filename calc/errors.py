"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message gives the place, the cause and the fix."""
