"""The project's error."""


class ConfsegError(Exception):
    """A fault that the user can mend: the message says what was found, where, and what to do."""
