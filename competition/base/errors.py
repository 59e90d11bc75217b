"""The errors that reject a request. Each message is written for the person who made it."""

from tasks_data.base.errors import InputError


class RequestError(InputError):
    """The request is invalid. Also the base class of the errors below."""


class NotFound(RequestError):
    """There is no such thing, or the viewer may not know of it."""


class NotAllowed(RequestError):
    """The user may not do this, or not at this time."""


class Conflict(RequestError):
    """The request conflicts with the current state."""


class RescoreRequired(Conflict):
    """The change would run submissions again, and whoever asked has not agreed to that."""


class OverwriteRequired(Conflict):
    """A file would undo edits made on the site, and whoever applies it has not agreed to that."""


class OverQuota(RequestError):
    """The team has no submission left."""


class TooOften(RequestError):
    """A rate limit has been reached."""
