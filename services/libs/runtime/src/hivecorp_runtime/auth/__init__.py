"""Who is calling: tokens, and the rights that they carry."""
