"""A whole site as one file, which any later release can restore onto any database and store."""

from competition.backup.archive import Contents
from competition.backup.restoring import check_backup, restore_site
from competition.backup.saving import back_up_site

__all__ = ["Contents", "back_up_site", "check_backup", "restore_site"]
