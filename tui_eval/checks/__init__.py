"""Hard facts, decided by code. Pure: a trace goes in, checks come out."""
