"""Running tool calls: permission, arguments, approval, leases and the audit log."""
