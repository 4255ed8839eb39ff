"""The product and its peers, timed as whole processes."""
