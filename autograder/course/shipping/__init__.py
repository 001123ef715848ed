"""What leaves the course: the handout and the Gradescope zip, and what must hold before they do."""
