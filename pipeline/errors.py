"""The one exception that commands show as a message instead of a traceback."""


class UserError(ValueError):
    """A fault in what the user gave us. The message names the cause and, if it can, the fix."""
