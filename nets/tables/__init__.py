"""The one reader of users' tables, and the choice of their columns."""
