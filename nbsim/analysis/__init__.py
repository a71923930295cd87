"""Measurements, outcomes and error detection for a finished integration."""
