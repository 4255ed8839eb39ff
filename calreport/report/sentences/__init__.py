"""What the documents say. Each sentence words stored results, and decides nothing statistical."""
