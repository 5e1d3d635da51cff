"""Recommending items to users, from ratings or from what they chose."""
