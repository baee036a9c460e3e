"""Where file and shell tools work: the company's workspace, or a thread's clone of a repository.

    origin ◀──▶ mirror ──copy──▶ clone ──bundle──▶ scratch repository ──check, push──▶ origin

Only Hive writes the mirror and the scratch repository, and only there does git run on the host and
have the credential. All that is in a clone is untrusted, so git runs there only in the sandbox.
"""
