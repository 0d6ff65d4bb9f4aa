"""Times every protocol method, on both transports, with inputs far larger than usual."""
