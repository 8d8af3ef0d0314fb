# nest-sim: runs CUDA programs on the CPU.
