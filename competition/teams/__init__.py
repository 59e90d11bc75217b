"""Teams, their members and their quotas."""
