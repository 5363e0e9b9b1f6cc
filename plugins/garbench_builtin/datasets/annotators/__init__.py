"""Who voted: how far people agree, and whether they fall into camps."""
