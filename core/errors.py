"""The one exception that is the user's to fix."""


class InputError(ValueError):
    """Input that cannot be used.

    The message names the file, the cause and the remedy. It is shown to the user and never logged,
    since a file name can identify a patient.
    """
