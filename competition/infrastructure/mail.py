"""Sends plain-text mail through the server that `PGDL_SMTP_URL` names."""

import smtplib
import ssl
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote

from pydantic import AnyUrl

from competition.base.email_addresses import mailable_email
from competition.base.errors import RequestError
from competition.infrastructure.settings import Settings

_TIMEOUT_SECONDS = 20
_MAX_LINE_LENGTH = 998
_NO_SUCH_MAILBOX = (501, 550, 551, 553)


class MailError(Exception):
    """The mail server is unreachable, or did not take the message this time."""


class Undeliverable(MailError):
    """The recipient's address is invalid, so trying again cannot help."""


@dataclass(frozen=True)
class Message:
    recipient: str
    subject: str
    text: str
    reply_to: str | None = None
    unsubscribe_url: str | None = None


def send_mail(settings: Settings, message: Message) -> None:
    url, sender = settings.smtp_url, settings.mail_from
    assert url and sender, "only a site with mail sends any"
    try:
        content = _to_mime(message, sender)
        with _connect(url) as server:
            if url.scheme == "smtp+starttls":
                server.starttls(context=ssl.create_default_context())
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(content, sender, [message.recipient])
    except RequestError as error:
        raise Undeliverable(str(error)) from error
    except smtplib.SMTPRecipientsRefused as error:
        [(code, reason)] = error.recipients.values()
        # 5.7.x says that we may not send, which the site's administrator can mend.
        is_final = code in _NO_SUCH_MAILBOX and not reason.startswith(b"5.7.")
        raise (Undeliverable if is_final else MailError)(f"{code} {reason!r}") from error
    except OSError as error:
        raise MailError(str(error)) from error


def _to_mime(message: Message, sender: str) -> EmailMessage:
    content = EmailMessage()
    content.set_content(message.text, cte="quoted-printable")
    # Folding would encode the long link below, which mail programs then cannot read.
    content.policy = content.policy.clone(max_line_length=_MAX_LINE_LENGTH)
    content["From"], content["To"] = sender, mailable_email(message.recipient)
    content["Subject"] = message.subject.replace("=?", "= ?")  # Or it would be decoded.
    content["Date"] = formatdate(usegmt=True)
    content["Message-ID"] = make_msgid(domain=sender.rpartition("@")[2])
    content["Auto-Submitted"] = "auto-generated"
    if message.reply_to:
        content["Reply-To"] = message.reply_to
    if message.unsubscribe_url:
        content["List-Unsubscribe"] = f"<{message.unsubscribe_url}>"
        content["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return content


def _connect(url: AnyUrl) -> smtplib.SMTP:
    host = url.host or ""
    if url.scheme == "smtps":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(host, url.port or 465, timeout=_TIMEOUT_SECONDS, context=context)
    default_port = 25 if url.scheme == "smtp" else 587
    return smtplib.SMTP(host, url.port or default_port, timeout=_TIMEOUT_SECONDS)
