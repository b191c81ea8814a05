"""How each kind of database is opened so that it refuses writes and gives up in time."""
