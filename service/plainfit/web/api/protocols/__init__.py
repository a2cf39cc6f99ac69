"""Other servers' protocols, as codecs at the edge of the one prediction workflow."""
