from tests.support.site import fresh_data_dir, platform, settings, site, task_files

__all__ = ["fresh_data_dir", "platform", "settings", "site", "task_files"]
