"""Validates and normalizes e-mail addresses."""

from email_validator import EmailNotValidError, validate_email

from competition.base.errors import RequestError


def clean_email(email: str) -> str:
    """The address in normal form and lower case. Raises `RequestError` if it is invalid."""
    try:
        return validate_email(email.strip(), check_deliverability=False).normalized.lower()
    except EmailNotValidError as error:
        raise RequestError(f"{email!r} is not an e-mail address. {error}") from None


def mailable_email(email: str) -> str:
    """As `clean_email`, but also rejects an address whose mail could reach someone else.

    Mail software decodes `=?...?=`, and routes by `%` and `!`.
    """
    email = clean_email(email)
    if sign := next((sign for sign in ("=?", "%", "!") if sign in email), None):
        raise RequestError(
            f"{email!r} cannot be used: its {sign} could send mail to another address."
        )
    return email
