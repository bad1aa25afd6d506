"""Live visitor sessions from web-server logs."""
