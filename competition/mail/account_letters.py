"""The messages about an account, and invitations."""

from competition.accounts import addresses, signup
from competition.base.text import format_utc
from competition.mail.letter import Letter, Occasion
from competition.tables import Invitation, Role, User
from competition.tables.organizers import INVITATION_PATH

_UNASKED = "If you did not ask for this, ignore it. Nothing has changed."


def account_link(occasion: Occasion) -> Letter:
    path, has_account = signup.link_path(occasion.platform, occasion.email)
    action = "Choose a new password" if has_account else "Create your account"
    return Letter(action, [f"{action} at the link below, within an hour. {_UNASKED}"], path)


def address_link(occasion: Occasion) -> Letter:
    user = occasion.session.get_one(User, occasion.notice.subject_id)
    return Letter(
        "Confirm your address",
        [f"Confirm this address at the link below, within an hour, while signed in. {_UNASKED}"],
        addresses.link_path(occasion.platform, user, occasion.email),
    )


def address_changed(_occasion: Occasion) -> Letter:
    text = (
        "Your account no longer has this address. "
        "If you did not change it, tell the site's administrator."
    )
    return Letter("Your address has changed", [text], "/account")


def invited(occasion: Occasion) -> Letter:
    invitation = occasion.session.get_one(Invitation, occasion.notice.subject_id)
    verb = "help organize" if invitation.role is Role.ORGANIZER else "take part in"
    return Letter(
        "You are invited",
        [
            f"You are invited to {verb} {occasion.competition.title}.",
            "The link below is for you alone, and works until "
            f"{format_utc(invitation.expires_at)}. "
            "If you have no account yet, you can create one there.",
        ],
        INVITATION_PATH + invitation.token,
    )
