"""archsim: cycles and joules for the computer inside a robot."""
