"""From a student's files to source text, written answers and notes. Nothing here runs their code."""
