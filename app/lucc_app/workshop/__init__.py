"""The views of a workshop: planning on the map, consequences, uncertainty, goals and assumptions."""
