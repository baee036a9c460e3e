"""Running a service as a process: its command line, its gRPC server and each call's handling."""
