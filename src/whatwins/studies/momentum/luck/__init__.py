"""The luck of the draw: an easier opponent makes a win likelier by chance, which shows what a win causes."""
