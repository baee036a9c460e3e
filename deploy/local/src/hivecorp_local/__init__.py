"""All the Hive services in one process, on one port."""
