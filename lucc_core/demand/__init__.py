"""How much of each class: the sources of class totals, behind one interface."""
