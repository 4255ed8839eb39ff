"""One reader for each family of formats. Each gives a Table, whose columns are read when first needed."""
