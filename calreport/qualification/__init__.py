"""`calreport selftest`: known answers, computed again on the user's own installation."""
