"""Which of our two distributions is installed: the whole platform, or the participants' kit."""

from importlib import metadata

PLATFORM = "pgdl-platform"
KIT = "pgdl-kit"


def installed_versions() -> dict[str, str]:
    """The version of each that is installed, by its name. A bare checkout has neither."""
    return {
        name: found.version
        for name in (PLATFORM, KIT)
        for found in list(metadata.distributions(name=name))[:1]
    }


def is_kit_only() -> bool:
    return installed_versions().keys() == {KIT}


def extra_command(extra: str) -> str:
    """Adds an extra to the installed kit. Its quotes suit every system's shell."""
    return f'pip install "{KIT}[{extra}]"'
