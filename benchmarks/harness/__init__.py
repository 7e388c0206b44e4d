"""What all parts share: options, timing, counting, tables and peers."""
