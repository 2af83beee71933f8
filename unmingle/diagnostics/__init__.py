"""What can be said of a separation without references: VAD, levels, TDOAs and quality."""
