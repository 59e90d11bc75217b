"""Declining a topic of mail by the link in a message, which needs no account.

Only a POST declines, because mail scanners open links. A mail program's one-click button sends one.
"""

from flask import Blueprint, render_template, request

from competition.accounts import preferences
from web.context import platform

blueprint = Blueprint("unsubscribe", __name__)


@blueprint.route(f"{preferences.UNSUBSCRIBE_PATH}<token>", methods=["GET", "POST"])
def page(token: str) -> str:
    email, topic = preferences.read_unsubscribe_link(platform(), token)
    if request.method == "POST":
        preferences.mute_topic(platform(), email, topic)
    label = preferences.TOPIC_LABELS[topic]
    return render_template("accounts/unsubscribe.html", email=email, label=label)
