"""What a page needs to show and play a separation of any length at once."""
