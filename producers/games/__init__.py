"""The games that come with Longplay, one folder each."""
