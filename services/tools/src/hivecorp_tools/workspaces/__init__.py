"""A company's workspace folder, its files, and the sandbox that runs commands in it."""
