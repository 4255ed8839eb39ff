"""The statistics: arrays in, frozen dataclasses out. No files, no study definition, no text."""
