"""From masks to what a vehicle acts on: free range, ground points and drift."""
