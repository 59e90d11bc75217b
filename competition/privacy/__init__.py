"""What a person can do with the data that the site has of them: download it, or delete it."""
