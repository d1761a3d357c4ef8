"""One function per command: each runs the engines and returns a Report."""
