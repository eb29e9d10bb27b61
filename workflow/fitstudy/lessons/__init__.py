"""The course: the computation, figures and page of each lesson, and the front page."""
