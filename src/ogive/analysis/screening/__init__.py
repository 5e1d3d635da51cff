"""The look at a table before any model: roles, leaks, repeated units, time order and oddities."""
