"""What kernels are built from on both devices: the shared language, precision and code generation."""
