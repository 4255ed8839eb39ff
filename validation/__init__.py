"""Simulation studies with a known truth, run through the product's own code."""
