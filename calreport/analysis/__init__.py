"""From a Study and its Cohort to Results."""
