"""Which phrases and speaker attributes a switch prediction rests on."""
