"""The one exception that stands for a user's mistake."""


class ParacapError(Exception):
    """Bad input or a bad setting. The message names the file, the place, the cause and the mend.

    The command line prints it without a traceback.
    """
