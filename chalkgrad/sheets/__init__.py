"""The course sheets: the general presenters, in the order of the questions."""
