"""What every algorithm is written in terms of: tables, learners, models and their results."""
