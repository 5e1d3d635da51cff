"""Tests of hypotheses, each with its estimate, interval, checks and working."""
