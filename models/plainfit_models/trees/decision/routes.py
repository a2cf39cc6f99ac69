"""Sentinel values for the routes of a decision tree that name no branch."""

STOP = -1
"""The row is answered at this node."""

SPREAD = -2
"""The row goes down every branch, in proportion to the branches' weights."""
