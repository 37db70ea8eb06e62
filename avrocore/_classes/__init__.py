"""What the user's classes say about their data."""
