"""From Results to tables, figures and sentences, and then to HTML, PDF and Word."""
