"""From rows to answers, whatever the protocol."""
