"""One function per table. Each takes a Reader or a View, and gives a Table that is false when it has no rows."""
