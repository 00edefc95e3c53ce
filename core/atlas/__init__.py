"""The cohort map of Gachon et al.: quantization, barycenter, LOT, PCA and tree."""
