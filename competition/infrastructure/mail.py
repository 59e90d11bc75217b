"""Sends plain-text mail through the server that `PGDL_SMTP_URL` names."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote

from pydantic import AnyUrl

from competition.base.email_addresses import mailable_email
from competition.infrastructure.settings import Settings

_TIMEOUT_SECONDS = 20


class MailError(Exception):
    """The mail server is unreachable, or rejected the message."""


def send_mail(settings: Settings, recipient: str, subject: str, text: str) -> None:
    assert settings.smtp_url and settings.mail_from, "only a site with mail sends any"
    message = EmailMessage()
    message["From"], message["Subject"] = settings.mail_from, subject
    message["To"] = mailable_email(recipient)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=settings.mail_from.rpartition("@")[2])
    message.set_content(text)
    url = settings.smtp_url
    try:
        with _connect(url) as server:
            if url.scheme == "smtp+starttls":
                server.starttls(context=ssl.create_default_context())
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(message, settings.mail_from, [recipient])
    except OSError as error:
        raise MailError(str(error)) from error


def _connect(url: AnyUrl) -> smtplib.SMTP:
    host = url.host or ""
    if url.scheme == "smtps":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(host, url.port or 465, timeout=_TIMEOUT_SECONDS, context=context)
    default_port = 25 if url.scheme == "smtp" else 587
    return smtplib.SMTP(host, url.port or default_port, timeout=_TIMEOUT_SECONDS)
