"""Users, sign-up, sign-in and API tokens."""
