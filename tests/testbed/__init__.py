"""A cloud and machines to test Mortise against. See docs/testing.md."""
