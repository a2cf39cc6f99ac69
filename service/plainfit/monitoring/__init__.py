"""What a version is asked and answers in service: its drift, its log, and the outcomes."""
