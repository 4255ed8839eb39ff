"""What each profile holds, and in which order."""
