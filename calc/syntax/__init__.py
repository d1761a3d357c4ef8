"""The stages by which `calc.reader` turns text into syntax trees."""
