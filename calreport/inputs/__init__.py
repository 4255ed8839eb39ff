"""From the study file and the data files to a checked cohort."""
