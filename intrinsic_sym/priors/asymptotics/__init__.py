"""How an expression behaves as one variable grows: for limits over compact sets, and for propriety."""
