"""The DNN accelerator."""
