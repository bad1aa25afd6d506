"""The asyncio shell around the core: reading, committing, delivering, and the process that does them."""
