"""All that min_cell does: which results it hides, and where curves and histograms may have their points."""
