"""The one error that bad input raises."""


class InputError(ValueError):
    """A file, table or option cannot be used. The message names where, why and the fix."""
