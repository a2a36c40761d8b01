"""The errors that users meet, each with its exit status."""


class TwinyardError(Exception):
    """Shown to the user as one message, with no traceback."""

    exit_status = 2


class InputError(TwinyardError):
    """A file, option or value cannot be used. The message names where and why."""


class DeviceError(TwinyardError):
    """A device or its link failed, or a safety rule refused to go on."""

    exit_status = 3


class UnreachableError(InputError):
    """No joint angles within the limits reach the pose."""
