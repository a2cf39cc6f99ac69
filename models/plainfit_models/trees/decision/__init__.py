"""The multiway trees of ID3, C4.5 and AdaBoost."""
