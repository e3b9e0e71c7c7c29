"""Find the phrases, speaker attributes and history that a switch prediction depends on."""
