"""One function per kind of figure. Each describes its Figure at once, and draws it only when asked."""
