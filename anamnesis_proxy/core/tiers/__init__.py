"""What goes where: the turns that stay whole, the digest, and recall."""
