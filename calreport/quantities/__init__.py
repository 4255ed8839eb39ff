"""Values with their variances, before intervals are made, and their pooling over imputations."""
