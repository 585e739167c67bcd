"""Fits a history into its limits. It has no clock, disk, network or gateway."""
