"""Private. Receipts: what a result commit's note says, and how a stranger checks it."""
