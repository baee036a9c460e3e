"""The conventions that every RPC follows, and calls from one service to another."""
