"""From what a user asked for to exactly what will run. Bad input stops here."""
