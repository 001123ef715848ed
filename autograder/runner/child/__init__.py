"""What runs beside a student's code, in its process."""
