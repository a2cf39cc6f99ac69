"""What several sections or their peers use: data, clocks and tables of results."""
