"""Figures: which numbers each panel holds, and how a panel is drawn."""
