from nbgrader.converters import GenerateFeedback

__all__ = ["GenerateFeedback"]
