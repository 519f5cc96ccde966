"""The user's checkout: bringing it up to our commits, and looking at their uncommitted work."""
