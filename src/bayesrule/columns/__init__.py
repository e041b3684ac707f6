"""From the caller's arrays, frames and labels to what the kernels read."""
