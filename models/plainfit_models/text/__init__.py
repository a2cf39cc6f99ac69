"""Text as numbers: weighted terms, and a pretrained sentence encoder."""
