"""Distributions, Bayes' rule, EM and Markov chains."""
