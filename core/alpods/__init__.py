"""ALPODS (Ultsch et al.): population rules that explain a diagnosis."""
