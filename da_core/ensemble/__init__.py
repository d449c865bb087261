"""Voting rules, member selection, calibration and class shares."""
