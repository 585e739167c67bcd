"""What the operator has set, and for whom."""
