"""The ways in which the rules say no. Each message is written for the person who asked."""

from tasks_data.base.errors import InputError


class RequestError(InputError):
    """The request is wrong in itself."""


class NotFound(RequestError):
    """There is no such thing, or the viewer may not know of it."""


class NotAllowed(RequestError):
    """This person may not do that, or not now."""


class Conflict(RequestError):
    """The request contradicts what is already recorded."""


class RescoreRequired(Conflict):
    """The change would run submissions again, and whoever asked has not agreed to that."""


class OverwriteRequired(Conflict):
    """A file would undo edits made on the site, and whoever applies it has not agreed to that."""


class OverQuota(RequestError):
    """The team has no submission left."""


class TooOften(RequestError):
    """There have been too many attempts lately."""
